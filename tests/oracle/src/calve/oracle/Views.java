package calve.oracle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Partitioning;
import org.apache.iceberg.Scan;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * The ways to select a table's rows in time. Each file is read by Java where Java can, and the run
 * stops if those rows are not the model's: so the model is checked before it stands in for Java.
 */
final class Views {
  private final Table table;
  private final Model model;
  private final View current;

  Views(Table table, Model model) {
    this.table = table;
    this.model = model;
    current = of(table.newScan());
  }

  static List<FileScanTask> plan(Scan<?, FileScanTask, ?> scan) {
    List<FileScanTask> tasks = new ArrayList<>();
    try (CloseableIterable<FileScanTask> planned = scan.planFiles()) {
      planned.forEach(tasks::add);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    tasks.sort(Comparator.comparing(task -> task.file().location()));
    return tasks;
  }

  Table table() {
    return table;
  }

  View current() {
    return current;
  }

  View ref(String name) {
    return of(table.newScan().useRef(name), "--ref=" + name);
  }

  View snapshot(Dice dice) {
    List<Long> ids = new ArrayList<>();
    table.snapshots().forEach(snapshot -> ids.add(snapshot.snapshotId()));
    long id = dice.pick(ids);
    return of(table.newScan().useSnapshot(id), "--snapshot=" + id);
  }

  /** At the very time of a commit or rollback, or just before it. */
  View asOf(Dice dice) {
    List<HistoryEntry> log = table.history();
    long time = dice.pick(log.subList(1, log.size())).timestampMillis() - dice.between(0, 1);
    return of(table.newScan().asOfTime(time), "--as-of=" + Instant.ofEpochMilli(time));
  }

  /** The rows that appends added, whatever became of them later. */
  View since(Dice dice) {
    List<Snapshot> newestFirst = new ArrayList<>();
    SnapshotUtil.currentAncestors(table).forEach(newestFirst::add);
    int start = dice.between(1, dice.chance(0.3) ? 2 : newestFirst.size() - 1);
    long id = newestFirst.get(start).snapshotId();
    List<String> arguments = new ArrayList<>(List.of("--since-snapshot=" + id));
    Set<String> harmless = Set.of(DataOperations.APPEND, DataOperations.REPLACE);
    if (!newestFirst.stream().limit(start).allMatch(s -> harmless.contains(s.operation()))) {
      arguments.add("--skip-overwrites");
    }
    List<FileScanTask> tasks = plan(table.newIncrementalAppendScan().fromSnapshotExclusive(id));
    Map<String, ModelFile> files = new TreeMap<>();
    tasks.stream().map(t -> t.file().location()).forEach(p -> files.put(p, model.asWritten(p)));
    return checked(arguments, table.schema(), tasks, files);
  }

  /** A snapshot in any schema that is no older than its own, from the model alone. */
  View modelled(Snapshot snapshot, Schema schema) {
    List<FileScanTask> tasks = plan(table.newScan().useSnapshot(snapshot.snapshotId()));
    List<NestedField> fields = new ArrayList<>(schema.columns());
    fields.addAll(Cases.FILE_COLUMNS);
    fields.addAll(Cases.LINEAGE_COLUMNS);
    return new View(
        List.of(), schema, tasks, rowsByPath(tasks, model.files(snapshot), fields), Set.of(), 0);
  }

  NestedField partitionColumn() {
    return NestedField.optional(
        MetadataColumns.PARTITION_COLUMN_ID,
        MetadataColumns.PARTITION_COLUMN_NAME,
        Partitioning.partitionType(table));
  }

  private View of(TableScan scan, String... arguments) {
    return checked(List.of(arguments), scan.schema(), plan(scan), model.files(scan.snapshot()));
  }

  private View checked(
      List<String> arguments,
      Schema schema,
      List<FileScanTask> tasks,
      Map<String, ModelFile> files) {
    List<String> planned = tasks.stream().map(task -> task.file().location()).toList();
    if (!planned.equals(List.copyOf(files.keySet()))) {
      throw new IllegalStateException("Java plans " + planned + ", the model " + files.keySet());
    }
    List<NestedField> fields = new ArrayList<>(schema.columns());
    fields.addAll(Cases.FILE_COLUMNS);
    if (Cases.haveLineage(tasks)) {
      fields.addAll(Cases.LINEAGE_COLUMNS);
    }
    Schema readByJava = new Schema(fields);
    fields.add(partitionColumn());

    Map<String, List<Row>> rowsByPath = rowsByPath(tasks, files, fields);
    Set<String> misplanned = new HashSet<>();
    int confirmed = 0;
    for (FileScanTask task : tasks) {
      String path = task.file().location();
      List<Row> rows = rowsByPath.get(path);
      if (lacksDelete(task, files.get(path))) {
        misplanned.add(path);
      } else if (JavaReader.shortfall(task, schema).isEmpty()) {
        requireSame(path + " at " + arguments, readByJava, JavaReader.read(task, readByJava), rows);
        confirmed += rows.size();
      }
    }
    return new View(arguments, schema, tasks, rowsByPath, misplanned, confirmed);
  }

  private static Map<String, List<Row>> rowsByPath(
      List<FileScanTask> tasks, Map<String, ModelFile> files, List<NestedField> fields) {
    var type = StructType.of(fields);
    Map<String, List<Row>> rowsByPath = new HashMap<>();
    for (FileScanTask task : tasks) {
      String path = task.file().location();
      List<Row> rows = Model.withMetadata(files.get(path), task.file());
      rowsByPath.put(path, rows.stream().map(row -> row.as(type)).toList());
    }
    return rowsByPath;
  }

  /**
   * Java prunes equality deletes by their keys' metrics, and goes wrong in two ways: it orders
   * UUIDs by signed halves, and overlooks the nulls that a null struct gives its fields.
   */
  private static boolean lacksDelete(FileScanTask task, ModelFile file) {
    Map<String, List<Column>> missing = new HashMap<>(file.keysByDelete());
    task.deletes().forEach(delete -> missing.remove(delete.location()));
    for (List<Column> key : missing.values()) {
      if (key.stream().noneMatch(c -> c.type().typeId() == Type.TypeID.UUID || c.nested())) {
        throw new IllegalStateException(
            "Java plans " + file.path() + " without " + missing.keySet());
      }
    }
    return !missing.isEmpty();
  }

  private static void requireSame(String where, Schema schema, List<Row> java, List<Row> model) {
    if (java.size() != model.size()) {
      throw new IllegalStateException(
          "%s: Java reads %d rows, the model has %d".formatted(where, java.size(), model.size()));
    }
    for (NestedField field : schema.columns()) {
      var column = StructType.of(field);
      List<Object> read = Json.plainRows(column, java);
      List<Object> modelled = Json.plainRows(column, model);
      for (int i = 0; i < read.size(); i++) {
        if (!read.get(i).equals(modelled.get(i))) {
          throw new IllegalStateException(
              "%s, %s: Java reads %s, the model has %s"
                  .formatted(where, field, read.get(i), modelled.get(i)));
        }
      }
    }
  }
}
