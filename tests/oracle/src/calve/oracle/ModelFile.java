package calve.oracle;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;

/**
 * What a data file holds in one snapshot.
 *
 * @param rows the live rows as they were written, with {@code _pos}
 * @param keysByDelete the key of each equality delete file that took rows out, by its path
 */
record ModelFile(
    DataFile file, Partition partition, List<Row> rows, Map<String, List<Column>> keysByDelete) {
  String path() {
    return file.location();
  }

  ModelFile without(Predicate<Row> deleted) {
    List<Row> live = rows.stream().filter(deleted.negate()).toList();
    return new ModelFile(file, partition, live, keysByDelete);
  }

  ModelFile hitBy(String deletePath, List<Column> key) {
    Map<String, List<Column>> keys = new HashMap<>(keysByDelete);
    keys.put(deletePath, key);
    return new ModelFile(file, partition, rows, keys);
  }
}
