package calve.oracle;

import static org.apache.iceberg.MetadataColumns.FILE_PATH;
import static org.apache.iceberg.MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER;
import static org.apache.iceberg.MetadataColumns.PARTITION_COLUMN_ID;
import static org.apache.iceberg.MetadataColumns.ROW_ID;
import static org.apache.iceberg.MetadataColumns.ROW_POSITION;
import static org.apache.iceberg.MetadataColumns.SPEC_ID;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Snapshot;

/**
 * The live rows of each snapshot, kept apart from Iceberg's readers: a delete takes its rows out
 * when it is made, so nothing here matches delete files to data.
 */
final class Model {
  private final Map<Long, SortedMap<String, ModelFile>> snapshots = new HashMap<>();
  private final Map<String, ModelFile> asWritten = new HashMap<>();

  /** A copy of the snapshot's files by path; a null snapshot has none. */
  SortedMap<String, ModelFile> files(Snapshot snapshot) {
    return snapshot == null ? new TreeMap<>() : new TreeMap<>(snapshots.get(snapshot.snapshotId()));
  }

  ModelFile asWritten(String path) {
    return asWritten.get(path);
  }

  void record(Snapshot snapshot, SortedMap<String, ModelFile> files) {
    snapshots.put(snapshot.snapshotId(), files);
    files.forEach(asWritten::putIfAbsent);
  }

  /** The file's rows with every metadata column; lineage is inherited from its manifest entry. */
  static List<Row> withMetadata(ModelFile file, DataFile entry) {
    List<Row> rows = new ArrayList<>();
    for (Row row : file.rows()) {
      Map<Integer, Object> values = new HashMap<>(row.values());
      values.put(FILE_PATH.fieldId(), file.path());
      values.put(SPEC_ID.fieldId(), file.partition().specId());
      values.put(PARTITION_COLUMN_ID, file.partition().values());
      if (entry.firstRowId() != null) {
        values.putIfAbsent(ROW_ID.fieldId(), entry.firstRowId() + (Long) row.get(ROW_POSITION));
        values.putIfAbsent(LAST_UPDATED_SEQUENCE_NUMBER.fieldId(), entry.dataSequenceNumber());
      }
      rows.add(new Row(values));
    }
    return rows;
  }
}
