package calve.oracle;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/** A random history at the pace of a test that follows it. */
final class LiveHistory {
  private LiveHistory() {}

  /** After each commit it prints the current snapshot's id, and waits for a line. */
  static void play(Path folder, long seed, int index) {
    History history = new History(folder, Profile.of(index), new Dice(seed, index));
    BaseTable table = (BaseTable) history.table();
    Scanner input = new Scanner(System.in);
    ((LocalTable) table.operations())
        .afterEachCommit(
            () -> {
              Snapshot head = table.currentSnapshot();
              System.out.println(head == null ? "" : Long.toString(head.snapshotId()));
              input.nextLine();
            });
    history.play();

    View last = new Views(table, history.model()).current();
    ObjectNode end = Json.result(last.schema(), last.rows());
    end.set("features", Json.tree(history.features()));
    ArrayNode schemas = end.putArray("schemas");
    table.schemas().values().forEach(schema -> schemas.add(Json.parse(SchemaParser.toJson(schema))));
    Map<Integer, Object> defaults = new HashMap<>();
    for (NestedField field : TypeUtil.indexById(last.schema().asStruct()).values()) {
      if (field.initialDefault() != null) {
        StructType alone = StructType.of(field);
        Object row = Json.plainRows(alone, List.of(new Row(Map.of()).as(alone))).get(0);
        defaults.put(field.fieldId(), ((Map<?, ?>) row).get(field.name()));
      }
    }
    Json.write(folder.resolve("end.json"), end.putPOJO("defaults", defaults));
  }
}
