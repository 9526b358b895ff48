package calve.oracle;

import static org.apache.iceberg.MetadataColumns.ROW_POSITION;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.function.Function;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.formats.FileWriterBuilder;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.DeleteWriteResult;
import org.apache.iceberg.io.FileWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** Writes data and delete files, each in a random format and with random settings. */
final class Writers {
  private final Table table;
  private final Profile profile;
  private final Dice dice;
  private int count;

  Writers(Table table, Profile profile, Dice dice) {
    this.table = table;
    this.profile = profile;
    this.dice = dice;
  }

  ModelFile data(Schema schema, Partition partition, List<Row> rows) {
    FileFormat format = dice.pick(profile.formats());
    EncryptedOutputFile file = output("data", format);
    var builder =
        FormatModelRegistry.<Record, Schema>dataWriteBuilder(format, Record.class, file)
            .keyMetadata(file.keyMetadata())
            .schema(schema)
            .metricsConfig(metrics());
    if (format == FileFormat.PARQUET) {
      builder.engineSchema(schema);
    }
    var writer = write(builder, partition, records(schema, rows));
    List<Row> written = new ArrayList<>();
    rows.forEach(
        row -> written.add(row.as(schema.asStruct()).with(ROW_POSITION, (long) written.size())));
    return new ModelFile(writer.toDataFile(), partition, written, Map.of());
  }

  DeleteFile equalityDeletes(
      Schema schema, List<Integer> ids, Partition partition, List<Row> rows) {
    FileFormat format = dice.pick(profile.formats());
    EncryptedOutputFile file = output("equality", format);
    var builder =
        FormatModelRegistry.<Record, Schema>equalityDeleteWriteBuilder(format, Record.class, file)
            .keyMetadata(file.keyMetadata())
            .schema(schema)
            .equalityFieldIds(ids)
            .metricsConfig(metrics());
    return write(builder, partition, records(schema, rows)).toDeleteFile();
  }

  DeleteFile positionDeletes(Partition partition, SortedMap<String, SortedSet<Long>> positions) {
    FileFormat format = dice.pick(profile.formats());
    List<PositionDelete<Record>> deletes = new ArrayList<>();
    positions.forEach(
        (path, ofFile) ->
            ofFile.forEach(pos -> deletes.add(PositionDelete.<Record>create().set(path, pos))));
    EncryptedOutputFile file = output("position", format);
    var builder =
        FormatModelRegistry.<Record>positionDeleteWriteBuilder(format, file)
            .keyMetadata(file.keyMetadata())
            .metricsConfig(MetricsConfig.forPositionDelete());
    return write(builder, partition, deletes).toDeleteFile();
  }

  /**
   * One Puffin file with a vector for each data file, which takes in the file's earlier deletes.
   */
  DeleteWriteResult vectors(
      Map<String, SortedSet<Long>> positions,
      Function<String, Partition> partitionOf,
      Function<String, PositionDeleteIndex> earlier) {
    OutputFileFactory names =
        OutputFileFactory.builderFor(table, 0, ++count)
            .operationId("vectors")
            .format(FileFormat.PUFFIN)
            .build();
    var writer = new BaseDVFileWriter(names, earlier);
    try (writer) {
      positions.forEach(
          (path, ofFile) -> {
            Partition partition = partitionOf.apply(path);
            ofFile.forEach(
                pos -> writer.delete(path, pos, partition.spec(table), partition.tuple(table)));
          });
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return writer.result();
  }

  private static List<Record> records(Schema schema, List<Row> rows) {
    var type = schema.asStruct();
    return rows.stream().map(row -> Records.toRecord(type, row.as(type))).toList();
  }

  private <T, W extends FileWriter<T, ?>> W write(
      FileWriterBuilder<W, ?> builder, Partition partition, List<T> items) {
    builder.spec(partition.spec(table)).partition(partition.tuple(table)).setAll(settings());
    try (W writer = builder.build()) {
      writer.write(items);
      return writer;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private EncryptedOutputFile output(String kind, FileFormat format) {
    String folder = dice.chance(0.2) ? "/data/a=b%3A c+d/" : "/data/";
    String name = format.addExtension("%03d-%s".formatted(++count, kind));
    return table.encryption().encrypt(table.io().newOutputFile(table.location() + folder + name));
  }

  private MetricsConfig metrics() {
    String mode =
        dice.oneOf("truncate(16)", "truncate(16)", "truncate(2)", "full", "counts", "none");
    return MetricsConfig.from(
        Map.of(TableProperties.DEFAULT_WRITE_METRICS_MODE, mode), table.schema(), null);
  }

  /** Sizes are tiny, so that a hundred rows make several row groups, pages and stripes. */
  private Map<String, String> settings() {
    Map<String, String> settings = new HashMap<>();
    settings.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, dice.oneOf("1", "1", "100000000"));
    String groupRows = dice.oneOf("30", "64", "150");
    settings.put(TableProperties.PARQUET_ROW_GROUP_CHECK_MIN_RECORD_COUNT, groupRows);
    settings.put(TableProperties.PARQUET_ROW_GROUP_CHECK_MAX_RECORD_COUNT, groupRows);
    settings.put(TableProperties.PARQUET_PAGE_ROW_LIMIT, dice.oneOf("7", "16", "20000"));
    settings.put(TableProperties.PARQUET_PAGE_SIZE_BYTES, dice.oneOf("128", "1048576"));
    settings.put(TableProperties.PARQUET_PAGE_VERSION, dice.oneOf("v1", "v2"));
    settings.put(TableProperties.PARQUET_DICT_SIZE_BYTES, dice.oneOf("100", "1048576"));
    settings.put(
        TableProperties.PARQUET_COMPRESSION, dice.oneOf("zstd", "snappy", "gzip", "uncompressed"));
    settings.put(TableProperties.PARQUET_SHRED_VARIANTS, dice.oneOf("true", "true", "false"));
    settings.put(TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES, "256");
    for (Column column : Column.addressable(table.schema())) {
      if (column.comparable() && dice.chance(0.4)) {
        settings.put(
            TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + column.name(), "true");
      }
    }
    settings.put(TableProperties.ORC_WRITE_BATCH_SIZE, "16");
    settings.put(
        TableProperties.ORC_COMPRESSION, dice.oneOf("zlib", "zstd", "snappy", "lz4", "none"));
    settings.put("orc.stripe.row.count", dice.oneOf("32", "80", "100000"));
    settings.put("orc.compress.size", "4096");
    settings.put(
        TableProperties.AVRO_COMPRESSION, dice.oneOf("gzip", "zstd", "snappy", "uncompressed"));
    return settings;
  }
}
