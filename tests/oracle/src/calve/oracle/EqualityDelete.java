package calve.oracle;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.TypeUtil;

/** A random equality delete: its key, the rows it names, and the partition that it reaches. */
final class EqualityDelete {
  private final Table table;
  private final Dice dice;
  private final List<Column> key;
  private final Schema keySchema;
  private final Partition partition;
  private final List<Row> rows = new ArrayList<>();
  private final Set<List<Object>> deletedKeys = new HashSet<>();
  private DeleteFile written;

  /** Takes its keys from the files, which must hold a row, and leaves most of their rows alive. */
  EqualityDelete(Table table, Collection<ModelFile> files, Dice dice) {
    this.table = table;
    this.dice = dice;
    List<Column> candidates =
        Column.addressable(table.schema()).stream()
            .filter(column -> column.comparable() && !column.floating())
            .toList();
    key = dice.sample(candidates, dice.oneOf(1, 1, 2, 3));
    keySchema = TypeUtil.select(table.schema(), new HashSet<>(ids()));
    ModelFile target = dice.pick(files.stream().filter(file -> !file.rows().isEmpty()).toList());
    partition =
        dice.chance(0.3)
            ? Partition.of(PartitionSpec.unpartitioned(), new Row(Map.of()))
            : target.partition();

    List<Row> everyRow = files.stream().flatMap(file -> file.rows().stream()).toList();
    Map<List<Object>, Long> matches =
        everyRow.stream().collect(Collectors.groupingBy(this::keyOf, Collectors.counting()));
    // Keys of other partitions are named too: those rows must survive.
    List<Row> wanted = new ArrayList<>(dice.sample(target.rows(), 12));
    wanted.addAll(dice.sample(everyRow, dice.oneOf(3, 40)));
    target.rows().stream()
        .filter(row -> keyOf(row).contains(null))
        .limit(1)
        .forEach(row -> wanted.add(0, row));
    long room = everyRow.size() / 5;
    for (Row row : wanted) {
      long matched = matches.get(keyOf(row));
      if (rows.isEmpty() && matched < everyRow.size() / 2 || matched <= room) {
        room -= matched;
        rows.add(row.as(table.schema().asStruct()));
        deletedKeys.add(keyOf(row));
      }
    }
  }

  List<Column> key() {
    return key;
  }

  /** Whole rows, in the table's current schema. None where each key would delete too much. */
  List<Row> rows() {
    return rows;
  }

  boolean hasNullKey() {
    return deletedKeys.stream().anyMatch(values -> values.contains(null));
  }

  /** The file holds the key columns alone, or whole rows. */
  DeleteFile write(Writers writers) {
    Schema schema = dice.chance(0.25) ? table.schema() : keySchema;
    written = writers.equalityDeletes(schema, ids(), partition, rows);
    return written;
  }

  /** What is left of a file that is older than this delete, which must have been written. */
  ModelFile applyTo(ModelFile file) {
    boolean reached =
        partition.spec(table).isUnpartitioned() || partition.sameAs(file.partition(), table);
    ModelFile rest = file.without(row -> reached && deletedKeys.contains(keyOf(row)));
    return rest.rows().size() < file.rows().size() ? rest.hitBy(written.location(), key) : file;
  }

  private List<Integer> ids() {
    return key.stream().map(Column::id).toList();
  }

  private List<Object> keyOf(Row row) {
    Row projected = row.as(keySchema.asStruct());
    return key.stream().map(column -> column.valueIn(projected)).collect(Collectors.toList());
  }
}
