package calve.oracle;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;

/**
 * A table at one point of its history.
 *
 * @param arguments what selects it on calve's command line
 * @param tasks Java's plan, by path
 * @param rowsByPath the live rows in {@code schema}, with every metadata column
 * @param misplanned the paths of files for which Java's plan leaves out a delete
 * @param rowsReadByJava how many of the rows Java's reader returned too; the rest it cannot read
 */
record View(
    List<String> arguments,
    Schema schema,
    List<FileScanTask> tasks,
    Map<String, List<Row>> rowsByPath,
    Set<String> misplanned,
    int rowsReadByJava) {
  List<Row> rows() {
    return rowsOf(tasks);
  }

  List<Row> rowsOf(List<FileScanTask> some) {
    return some.stream().flatMap(task -> rowsByPath.get(task.file().location()).stream()).toList();
  }
}
