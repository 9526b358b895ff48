package calve.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ScanTaskParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.types.Type;

/** Writes Java's task JSON for a table's current snapshot, with the rows that the tasks hold. */
final class TaskSets {
  private final View view;
  private final TableScan scan;
  private final RandomValues values;
  private final Dice dice;

  TaskSets(Views views, RandomValues values, Dice dice) {
    this.view = views.current();
    this.scan = views.table().newScan();
    this.values = values;
    this.dice = dice;
  }

  /** Whether the task is right, and Java's task JSON can hold it. */
  private boolean writable(FileScanTask task) {
    boolean onlyVoidFields = task.spec().isUnpartitioned() && !task.spec().fields().isEmpty();
    boolean untypedPartition =
        task.spec().partitionType().fields().stream()
            .anyMatch(f -> f.type().typeId() == Type.TypeID.UNKNOWN);
    return !onlyVoidFields
        && !untypedPartition
        && !view.misplanned().contains(task.file().location())
        && task.deletes().stream().allMatch(delete -> delete.specId() == task.file().specId());
  }

  /** Each set is a file of task lines in the table's folder, and an entry in the result. */
  ArrayNode write(Path folder) {
    List<Column> portable = Cases.filterColumns(view).stream().filter(this::portable).toList();
    Filter filter = new RandomFilters(portable, view.rows(), values, dice).next();
    List<FileScanTask> filtered = Views.plan(scan.filter(filter.isTrue().expression()));
    List<FileScanTask> withMetrics = Views.plan(scan.includeColumnStats());

    ArrayNode sets = Json.array();
    sets.add(set(folder, "whole", complete(withMetrics), TaskSets::whole, null));
    sets.add(set(folder, "splits", complete(view.tasks()), TaskSets::splits, null));
    sets.add(set(folder, "slices", complete(view.tasks()), this::slices, null));
    sets.add(set(folder, "filtered", complete(filtered), TaskSets::whole, filter));
    List<FileScanTask> incomplete =
        view.tasks().stream().filter(task -> writable(task) && lacksKey(task)).toList();
    sets.add(set(folder, "dropped-key", incomplete, TaskSets::whole, null));
    return sets;
  }

  /** Whether Java's filters on the column mean what the spec says, and do not throw. */
  private boolean portable(Column column) {
    return switch (column.type().typeId()) {
      case FLOAT, DOUBLE, UUID -> false;
      // A prefix test throws on a null partition value.
      case STRING ->
          view.tasks().stream()
              .allMatch(task -> task.spec().getFieldsBySourceId(column.id()).isEmpty());
      default -> column.comparable();
    };
  }

  private boolean lacksKey(FileScanTask task) {
    return JavaReader.hasDroppedKey(task, view.schema());
  }

  /** The tasks whose JSON says all that a right read needs. */
  private List<FileScanTask> complete(List<FileScanTask> tasks) {
    return tasks.stream().filter(task -> writable(task) && !lacksKey(task)).toList();
  }

  private ObjectNode set(
      Path folder,
      String name,
      List<FileScanTask> tasks,
      Function<FileScanTask, List<JsonNode>> cut,
      Filter filter) {
    Path file = folder.resolve(name + ".tasks.jsonl");
    List<JsonNode> lines = tasks.stream().flatMap(task -> cut.apply(task).stream()).toList();
    Json.writeLines(file, lines);
    ObjectNode set = Json.object().put("name", name).put("file", file.toString());
    List<Row> rows = view.rowsOf(tasks);
    if (filter != null) {
      set.put("filter", filter.sql());
      rows = rows.stream().filter(filter.isTrue().test()).toList();
    }
    Schema schema = view.schema();
    return set.put("tasks", lines.size()).setAll(Json.result(schema, rows));
  }

  private static List<JsonNode> whole(FileScanTask task) {
    return List.of(Json.parse(ScanTaskParser.toJson(task)));
  }

  /** As Java cuts a file: at its split offsets, or else into equal parts. */
  private static List<JsonNode> splits(FileScanTask task) {
    List<JsonNode> lines = new ArrayList<>();
    task.split(task.length() / 3 + 1).forEach(split -> lines.addAll(whole(split)));
    return lines;
  }

  /** Ranges that tile the file with no regard for its row groups. */
  private List<JsonNode> slices(FileScanTask task) {
    ObjectNode line = (ObjectNode) whole(task).get(0);
    List<JsonNode> lines = new ArrayList<>();
    for (long start = 0, length; start < task.length(); start += length) {
      length = Math.min(task.length() - start, dice.between(1, (int) task.length() * 2 / 3));
      lines.add(line.deepCopy().put("start", start).put("length", length));
    }
    return lines;
  }
}
