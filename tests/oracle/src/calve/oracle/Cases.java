package calve.oracle;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;

/** Random selections from one table, each with the rows that it must give. */
final class Cases {
  static final List<NestedField> FILE_COLUMNS =
      List.of(MetadataColumns.FILE_PATH, MetadataColumns.ROW_POSITION, MetadataColumns.SPEC_ID);
  static final List<NestedField> LINEAGE_COLUMNS =
      List.of(MetadataColumns.ROW_ID, MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER);
  private static final int FILTERS_ON_CURRENT = 10;

  private final Views views;
  private final Table table;
  private final RandomValues values;
  private final Dice dice;

  Cases(Views views, RandomValues values, Dice dice) {
    this.views = views;
    this.table = views.table();
    this.values = values;
    this.dice = dice;
  }

  /** The first case is the whole table, and the second has every metadata column. */
  ArrayNode generate() {
    View current = views.current();
    ArrayNode cases = Json.array();
    cases.add(describe(current, List.of(), false));
    List<Column> metadata = new ArrayList<>(metadataColumns(current));
    metadata.add(0, new Column(List.of(table.schema().findField("id"))));
    cases.add(describe(current, metadata, false));
    for (int i = 0; i < FILTERS_ON_CURRENT; i++) {
      cases.add(describe(current, randomColumns(current), true));
    }
    for (View view :
        List.of(
            views.ref("tag"),
            views.ref("branch"),
            views.snapshot(dice),
            views.asOf(dice),
            views.since(dice))) {
      cases.add(describe(view, randomColumns(view), dice.chance(0.6)));
    }
    return cases;
  }

  /** The view's columns; those that partition it or have defaults are listed several times. */
  static List<Column> filterColumns(View view) {
    List<Column> columns = new ArrayList<>();
    for (Column column : Column.addressable(view.schema())) {
      boolean partitions =
          view.tasks().stream().anyMatch(t -> !t.spec().getFieldsBySourceId(column.id()).isEmpty());
      int weight = partitions || column.field().initialDefault() != null ? 8 : 2;
      for (int i = column.comparable() ? weight : 1; i > 0; i--) {
        columns.add(column);
      }
    }
    return columns;
  }

  static boolean haveLineage(List<FileScanTask> tasks) {
    return !tasks.isEmpty() && tasks.stream().allMatch(task -> task.file().firstRowId() != null);
  }

  /** The schema of these columns, or with none the view's. Adds the argument that asks for it. */
  static Schema select(View view, List<Column> columns, List<String> arguments) {
    if (columns.isEmpty()) {
      return view.schema();
    }
    arguments.add(
        "--columns=" + columns.stream().map(Column::name).collect(Collectors.joining(",")));
    return new Schema(columns.stream().map(Column::pruned).toList());
  }

  private ObjectNode describe(View view, List<Column> columns, boolean filtered) {
    List<String> arguments = new ArrayList<>(view.arguments());
    Schema schema = select(view, columns, arguments);
    Set<String> features = new TreeSet<>();
    view.tasks().forEach(task -> noteFeatures(task, view.schema(), schema, features));
    List<Row> rows = view.rows();
    if (filtered) {
      RandomFilters filters = new RandomFilters(filterColumns(view), rows, values, dice);
      Filter filter = filters.next();
      arguments.add("--filter=" + filter.sql());
      features.addAll(filters.features());
      rows = rows.stream().filter(filter.isTrue().test()).toList();
    }
    ObjectNode description = Json.object();
    description.set("arguments", Json.tree(arguments));
    description.set("features", Json.tree(features));
    description.put("rows_before_filter", view.rows().size());
    description.put("rows_read_by_java", view.rowsReadByJava());
    return description.setAll(Json.result(schema, rows));
  }

  /** None stands for all of them. */
  List<Column> randomColumns(View view) {
    if (dice.chance(0.25)) {
      return List.of();
    }
    Map<Integer, Column> byTop = new LinkedHashMap<>();
    List<Column> chosen =
        new ArrayList<>(dice.sample(Column.addressable(view.schema()), dice.between(1, 6)));
    chosen.addAll(dice.sample(metadataColumns(view), dice.oneOf(0, 0, 1, 3)));
    dice.shuffled(chosen).forEach(column -> byTop.putIfAbsent(column.top().fieldId(), column));
    return List.copyOf(byTop.values());
  }

  /** Those whose values the spec settles for this view. */
  private List<Column> metadataColumns(View view) {
    List<NestedField> fields = new ArrayList<>(FILE_COLUMNS);
    if (haveLineage(view.tasks())) {
      fields.addAll(LINEAGE_COLUMNS);
    }
    boolean sourcesExist =
        table.specs().values().stream()
            .flatMap(spec -> spec.fields().stream())
            .allMatch(field -> table.schema().findField(field.sourceId()) != null);
    if (view == views.current() && table.specs().size() > 1 && sourcesExist) {
      fields.add(views.partitionColumn());
    }
    return fields.stream().map(field -> new Column(List.of(field))).toList();
  }

  private void noteFeatures(
      FileScanTask task, Schema schema, Schema selected, Set<String> features) {
    features.add("DATA in " + task.file().format());
    task.spec()
        .fields()
        .forEach(f -> features.add(f.transform().toString().replaceAll("\\[.*", "")));
    for (DeleteFile delete : task.deletes()) {
      features.add(delete.content() + " in " + delete.format());
      if (delete.content() == FileContent.EQUALITY_DELETES && task.spec().isPartitioned()) {
        features.add(
            delete.specId() == task.file().specId()
                ? "partition equality delete"
                : "global equality delete");
      }
    }
    for (int id : JavaReader.keyIds(task)) {
      if (schema.findField(id) == null) {
        features.add("dropped equality key");
        continue;
      }
      if (Column.byId(schema, id).nested()) {
        features.add("nested equality key");
      }
      if (selected.findField(id) == null) {
        features.add("unselected equality key");
      }
      if (table.schemas().values().stream()
          .filter(older -> older.schemaId() < schema.schemaId() && older.findField(id) != null)
          .anyMatch(older -> !older.findType(id).equals(schema.findType(id)))) {
        features.add("promoted equality key");
      }
    }
  }
}
