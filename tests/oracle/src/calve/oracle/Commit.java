package calve.oracle;

import static org.apache.iceberg.MetadataColumns.ROW_POSITION;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.io.DeleteWriteResult;

/** One commit in the making: it keeps the model of a branch in step with an Iceberg update. */
final class Commit {
  private final Table table;
  private final Model model;
  private final String branch;
  private final Snapshot parent;
  private final SortedMap<String, ModelFile> files;
  private final Map<String, FileScanTask> tasks = new TreeMap<>();

  Commit(Table table, Model model, String branch) {
    this.table = table;
    this.model = model;
    this.branch = branch;
    parent = table.snapshot(branch);
    files = model.files(parent);
    if (parent != null) {
      Views.plan(table.newScan().useRef(branch)).forEach(t -> tasks.put(t.file().location(), t));
    }
  }

  Snapshot parent() {
    return parent;
  }

  /** The files that have live rows. */
  List<ModelFile> files() {
    return files.values().stream().filter(file -> !file.rows().isEmpty()).toList();
  }

  List<Row> rowsWithMetadata(ModelFile file) {
    return Model.withMetadata(file, tasks.get(file.path()).file());
  }

  DataFile add(ModelFile file) {
    files.put(file.path(), file);
    return file.file();
  }

  DataFile remove(ModelFile file) {
    files.remove(file.path());
    return tasks.get(file.path()).file();
  }

  void apply(EqualityDelete delete) {
    files.replaceAll((path, file) -> delete.applyTo(file));
  }

  /** Deletes scattered rows or a run from each file, some of them not for the first time. */
  void deletePositions(RowDelta delta, List<ModelFile> targets, Writers writers, Dice dice) {
    SortedMap<String, SortedSet<Long>> positions = new TreeMap<>();
    for (ModelFile file : targets) {
      long size = file.file().recordCount();
      long first = dice.between(0, (int) size - 1);
      long end = dice.chance(0.3) ? Math.min(size, first + dice.between(1, 70)) : first + 1;
      SortedSet<Long> chosen = new TreeSet<>();
      LongStream.range(0, size)
          .filter(pos -> (pos >= first && pos < end) || dice.chance(0.08))
          .forEach(chosen::add);
      positions.put(file.path(), chosen);
      files.put(file.path(), file.without(row -> chosen.contains((Long) row.get(ROW_POSITION))));
    }
    if (TableUtil.formatVersion(table) >= 3) {
      DeleteWriteResult result =
          writers.vectors(positions, path -> files.get(path).partition(), this::deletedPositions);
      result.deleteFiles().forEach(delta::addDeletes);
      result.rewrittenDeleteFiles().forEach(delta::removeDeletes);
      return;
    }
    while (!positions.isEmpty()) {
      Partition partition = files.get(positions.firstKey()).partition();
      SortedMap<String, SortedSet<Long>> group = new TreeMap<>(positions);
      group.keySet().removeIf(path -> !partition.sameAs(files.get(path).partition(), table));
      positions.keySet().removeAll(group.keySet());
      delta.addDeletes(writers.positionDeletes(partition, group));
    }
  }

  void finish(SnapshotUpdate<?> update) {
    update.toBranch(branch);
    update.commit();
    model.record(table.snapshot(branch), files);
  }

  private PositionDeleteIndex deletedPositions(String path) {
    List<DeleteFile> deletes = new ArrayList<>();
    if (tasks.containsKey(path)) {
      deletes.addAll(tasks.get(path).deletes());
    }
    deletes.removeIf(delete -> delete.content() != FileContent.POSITION_DELETES);
    BaseDeleteLoader loader =
        new BaseDeleteLoader(file -> table.io().newInputFile(file));
    return deletes.isEmpty() ? null : loader.loadPositionDeletes(deletes, path);
  }
}
