package calve.oracle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.LocalInputFile;

/** Finds out whether a Parquet file has what the writer's settings asked for. */
final class ParquetLayout {
  private ParquetLayout() {}

  /** Those that pyarrow does not show. */
  static Set<String> features(String path) {
    Set<String> features = new TreeSet<>();
    try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(Path.of(path)))) {
      for (ColumnChunkMetaData chunk : reader.getRowGroups().get(0).getColumns()) {
        if (chunk.getBloomFilterOffset() > 0) {
          features.add("bloom filter");
        }
        if (reader.readOffsetIndex(chunk).getPageCount() > 1) {
          features.add("several pages");
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return features;
  }
}
