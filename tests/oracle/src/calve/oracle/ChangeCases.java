package calve.oracle;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.SnapshotUtil;

/** Random pairs of one table's snapshots, each with the difference of their full scans. */
final class ChangeCases {
  private static final int SINGLE_COMMITS = 3;
  private static final int RANDOM_PAIRS = 3;

  private final Views views;
  private final Table table;
  private final Cases cases;
  private final RandomValues values;
  private final Dice dice;
  private final List<Snapshot> oldestFirst = new ArrayList<>();

  /** A snapshot, and what names it. A branch is read in the table's current schema. */
  private record End(Snapshot snapshot, String name, boolean isBranch) {
    End(Snapshot snapshot) {
      this(snapshot, Long.toString(snapshot.snapshotId()), false);
    }
  }

  ChangeCases(Views views, Cases cases, RandomValues values, Dice dice) {
    this.views = views;
    this.table = views.table();
    this.cases = cases;
    this.values = values;
    this.dice = dice;
    table.snapshots().forEach(oldestFirst::add);
  }

  ArrayNode generate() {
    ArrayNode pairs = Json.array();
    List<Snapshot> rewrites =
        oldestFirst.stream().filter(s -> !s.operation().equals("append")).toList();
    for (Snapshot commit : dice.sample(rewrites, SINGLE_COMMITS)) {
      pairs.add(describe(new End(table.snapshot(commit.parentId())), new End(commit)));
    }
    for (int i = 0; i < RANDOM_PAIRS; i++) {
      pairs.add(describe(randomEnd(), randomEnd()));
    }
    pairs.add(describe(randomEnd(), new End(table.currentSnapshot(), null, true)));
    return pairs;
  }

  private End randomEnd() {
    if (dice.chance(0.75)) {
      return new End(dice.pick(oldestFirst));
    }
    String ref = dice.pick(List.of("tag", "branch", "main"));
    return new End(table.snapshot(ref), ref, table.refs().get(ref).isBranch());
  }

  private ObjectNode describe(End from, End to) {
    List<String> arguments = new ArrayList<>(List.of("--from=" + from.name()));
    if (to.name() != null) {
      arguments.add("--to=" + to.name());
    }
    int later = Math.max(oldestFirst.indexOf(from.snapshot()), oldestFirst.indexOf(to.snapshot()));
    Schema whole =
        from.isBranch() || to.isBranch()
            ? table.schema()
            : table.schemas().get(oldestFirst.get(later).schemaId());
    View before = views.modelled(from.snapshot(), whole);
    View after = views.modelled(to.snapshot(), whole);
    Schema schema =
        Cases.select(after, dice.chance(0.5) ? List.of() : cases.randomColumns(after), arguments);
    Predicate<Row> wanted = row -> true;
    if (!after.rows().isEmpty() && dice.chance(0.3)) {
      Filter filter =
          new RandomFilters(Cases.filterColumns(after), after.rows(), values, dice).next();
      arguments.add("--filter=" + filter.sql());
      wanted = filter.isTrue().test();
    }

    Map<Object, Integer> counts = new LinkedHashMap<>();
    scan(before, schema, wanted).forEach(row -> counts.merge(row, -1, Integer::sum));
    scan(after, schema, wanted).forEach(row -> counts.merge(row, 1, Integer::sum));
    List<Object> inserted = new ArrayList<>();
    List<Object> deleted = new ArrayList<>();
    counts.forEach(
        (row, count) ->
            (count > 0 ? inserted : deleted).addAll(Collections.nCopies(Math.abs(count), row)));

    ObjectNode description = Json.object();
    description.set("arguments", Json.tree(arguments));
    description.set("features", Json.tree(features(from.snapshot(), to.snapshot())));
    description.set("schema", Json.parse(SchemaParser.toJson(schema)));
    return description.putPOJO("inserted", inserted).putPOJO("deleted", deleted);
  }

  private static List<Object> scan(View view, Schema schema, Predicate<Row> wanted) {
    return Json.plainRows(schema.asStruct(), view.rows().stream().filter(wanted).toList());
  }

  private Set<String> features(Snapshot from, Snapshot to) {
    Set<String> features = new TreeSet<>();
    boolean forwards = SnapshotUtil.isAncestorOf(table, to.snapshotId(), from.snapshotId());
    boolean backwards = SnapshotUtil.isAncestorOf(table, from.snapshotId(), to.snapshotId());
    features.add(forwards ? "forwards" : backwards ? "backwards" : "diverged");
    if (!from.schemaId().equals(to.schemaId())) {
      features.add("two schemas");
    }
    if (Long.valueOf(from.snapshotId()).equals(to.parentId())) {
      features.add(to.operation());
    }
    return features;
  }
}
