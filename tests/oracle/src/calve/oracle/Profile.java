package calve.oracle;

import static org.apache.iceberg.FileFormat.AVRO;
import static org.apache.iceberg.FileFormat.ORC;
import static org.apache.iceberg.FileFormat.PARQUET;

import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.TableProperties;

/** What follows from a table's number and not from chance, so that every seed covers it. */
record Profile(
    int index, int firstVersion, int lastVersion, List<FileFormat> formats, boolean encrypted) {
  private static final int[][] VERSIONS = {{2, 2}, {3, 3}, {1, 1}, {2, 3}, {3, 3}, {1, 2}, {1, 3}};
  private static final List<List<FileFormat>> FORMATS =
      List.of(
          List.of(PARQUET),
          List.of(PARQUET),
          List.of(ORC),
          List.of(AVRO),
          List.of(PARQUET, ORC, AVRO));
  private static final List<String> MANIFEST_CODECS =
      List.of("gzip", "zstd", "snappy", "uncompressed");

  static Profile of(int index) {
    int[] versions = VERSIONS[index % VERSIONS.length];
    return new Profile(index, versions[0], versions[1], FORMATS.get(index % FORMATS.size()), false);
  }

  /** Position delete files are written only before version 3. Java cannot encrypt ORC. */
  static Profile encrypted(int index) {
    var formats = List.of(List.of(PARQUET), List.of(AVRO), List.of(PARQUET, AVRO));
    return new Profile(index, 3 - index % 2, 3, formats.get(index % formats.size()), true);
  }

  boolean usesOrc() {
    return formats.contains(ORC);
  }

  boolean partitioned() {
    return index % 6 != 0;
  }

  boolean dropsPartitionSource() {
    return index % 6 == 5;
  }

  Map<String, String> tableProperties() {
    return Map.of(
        TableProperties.FORMAT_VERSION,
        Integer.toString(firstVersion),
        TableProperties.MANIFEST_COMPRESSION,
        MANIFEST_CODECS.get(index % MANIFEST_CODECS.size()),
        TableProperties.METADATA_COMPRESSION,
        index % 8 == 7 ? "gzip" : "none",
        TableProperties.MANIFEST_MIN_MERGE_COUNT,
        index % 3 == 2 ? "3" : "100");
  }
}
