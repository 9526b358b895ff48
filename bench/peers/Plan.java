import org.apache.iceberg.BaseTable;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Files;
import org.apache.iceberg.IcebergBuild;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * Usage: Plan METADATA COLUMN LOW HIGH TIMES. Prints Iceberg's version, then for each plan a line
 * with its seconds, files and rows. Every plan opens the table anew.
 */
public final class Plan {
  public static void main(String[] args) throws Exception {
    Expression filter =
        Expressions.and(
            Expressions.greaterThanOrEqual(args[1], Long.parseLong(args[2])),
            Expressions.lessThanOrEqual(args[1], Long.parseLong(args[3])));
    System.out.println(IcebergBuild.version());
    for (int left = Integer.parseInt(args[4]); left > 0; left--) {
      long start = System.nanoTime();
      long files = 0;
      long rows = 0;
      var table = new BaseTable(new StaticTableOperations(args[0], new ReadOnlyIo()), "bench");
      try (var tasks = table.newScan().filter(filter).planFiles()) {
        for (FileScanTask task : tasks) {
          files++;
          rows += task.file().recordCount();
        }
      }
      System.out.println((System.nanoTime() - start) / 1e9 + " " + files + " " + rows);
    }
  }

  private static final class ReadOnlyIo implements FileIO {
    @Override
    public InputFile newInputFile(String path) {
      return Files.localInput(path);
    }

    @Override
    public OutputFile newOutputFile(String path) {
      throw new UnsupportedOperationException("planning writes nothing");
    }

    @Override
    public void deleteFile(String path) {
      throw new UnsupportedOperationException("planning deletes nothing");
    }
  }
}
