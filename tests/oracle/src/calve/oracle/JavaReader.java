package calve.oracle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.DeleteFilter;
import org.apache.iceberg.data.GenericDeleteFilter;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.PartitionUtil;

/** Reads one task with Iceberg's generic readers and its delete filter. */
final class JavaReader {
  private static final Set<Type.TypeID> BYTES = Set.of(Type.TypeID.FIXED, Type.TypeID.BINARY);

  private JavaReader() {}

  /** The ids of the columns that the task's equality deletes compare. */
  static List<Integer> keyIds(FileScanTask task) {
    return task.deletes().stream()
        .filter(delete -> delete.content() == FileContent.EQUALITY_DELETES)
        .flatMap(delete -> delete.equalityFieldIds().stream())
        .toList();
  }

  static boolean hasDroppedKey(FileScanTask task, Schema schema) {
    return keyIds(task).stream().anyMatch(id -> schema.findField(id) == null);
  }

  /** Why Java would fail on this task or depart from the spec, if it would. */
  static Optional<String> shortfall(FileScanTask task, Schema schema) {
    if (hasDroppedKey(task, schema)) {
      return Optional.of("dropped equality key");
    } else if (keyIds(task).stream().anyMatch(id -> schema.asStruct().field(id) == null)) {
      return Optional.of("nested equality key");
    } else if (keyIds(task).stream()
        .map(id -> schema.findType(id).typeId())
        .anyMatch(BYTES::contains)) {
      // Java reads the rows of a delete file into one buffer, so they all get the last key.
      return Optional.of("equality key of bytes");
    } else if (task.file().format() == FileFormat.ORC
        && Column.all(schema).stream().anyMatch(c -> c.field().initialDefault() != null)) {
      return Optional.of("default in ORC");
    }
    return Optional.empty();
  }

  /** The live rows of the task's range, in file order. The residual is not applied. */
  static List<Row> read(FileScanTask task, Schema schema) {
    DeleteFilter<Record> deletes =
        new GenericDeleteFilter(LocalTable.DECRYPTING_IO, task, schema, schema) {
          @Override
          protected InputFile loadInputFile(DeleteFile file) {
            return LocalTable.DECRYPTING_IO.newInputFile(file);
          }
        };
    CloseableIterable<Record> records =
        FormatModelRegistry.<Record, Schema>readBuilder(
                task.file().format(),
                Record.class,
                LocalTable.DECRYPTING_IO.newInputFile(task.file()))
            .project(deletes.requiredSchema())
            .idToConstant(
                PartitionUtil.constantsMap(task, IdentityPartitionConverters::convertConstant))
            .split(task.start(), task.length())
            .build();
    List<Row> rows = new ArrayList<>();
    try (CloseableIterable<Record> live = deletes.filter(records)) {
      live.forEach(record -> rows.add(Records.toRow(schema.asStruct(), record)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows;
  }
}
