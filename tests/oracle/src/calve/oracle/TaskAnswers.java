package calve.oracle;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ScanTaskParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.types.Types.StructType;

/**
 * What Java makes of task lines, one answer a line. An answer has {@code error} if Java's parser
 * refuses the line. Otherwise it has {@code task}, the line as Java writes it back, and either
 * {@code schema} and {@code rows}, or {@code shortfall}: why Java cannot read them.
 */
final class TaskAnswers {
  private TaskAnswers() {}

  static void write(Path taskFile) {
    try {
      List<ObjectNode> answers =
          Files.readAllLines(taskFile).stream().map(TaskAnswers::answer).toList();
      Json.writeLines(Path.of(taskFile + ".answers"), answers);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ObjectNode answer(String line) {
    ObjectNode answer = Json.object();
    FileScanTask task;
    try {
      task = ScanTaskParser.fromJson(line, true);
      answer.set("task", Json.parse(ScanTaskParser.toJson(task)));
    } catch (RuntimeException e) {
      return answer.put("error", e.toString());
    }
    Optional<String> shortfall = JavaReader.shortfall(task, task.schema());
    return shortfall.isPresent()
        ? answer.put("shortfall", shortfall.get())
        : answer.setAll(Json.result(task.schema(), matchingRows(task)));
  }

  private static List<Row> matchingRows(FileScanTask task) {
    Schema schema = task.schema();
    StructType type = schema.asStruct();
    Evaluator residual = new Evaluator(type, task.residual());
    InternalRecordWrapper wrapper = new InternalRecordWrapper(type);
    return JavaReader.read(task, schema).stream()
        .filter(row -> residual.eval(wrapper.wrap(Records.toRecord(type, row))))
        .toList();
  }
}
