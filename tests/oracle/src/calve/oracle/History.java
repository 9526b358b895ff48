package calve.oracle;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;

/** Makes a table and takes it through a random history, keeping a model of every snapshot. */
final class History {
  private static final String MAIN = SnapshotRef.MAIN_BRANCH;

  /** Enough rows to pass Avro's block size, which Iceberg has no setting for. */
  private static final int ROWS_OF_SEVERAL_AVRO_BLOCKS = 600;

  private final Profile profile;
  private final Dice dice;
  private final BaseTable table;
  private final RandomValues values;
  private final Writers writers;
  private final Evolution evolution;
  private final Model model = new Model();
  private final Set<String> features = new TreeSet<>();

  History(Path folder, Profile profile, Dice dice) {
    this.profile = profile;
    this.dice = dice;
    RandomTypes types = new RandomTypes(profile, dice);
    table = LocalTable.create(folder, types.schema(), profile, dice);
    values = new RandomValues(profile, dice);
    writers = new Writers(table, profile, dice);
    evolution = new Evolution(table, types, values, dice, features, profile.index());
  }

  Table table() {
    return table;
  }

  Model model() {
    return model;
  }

  RandomValues values() {
    return values;
  }

  /** What the history did, as opposed to what it might have done. */
  Set<String> features() {
    return features;
  }

  void play() {
    if (profile.partitioned() && dice.chance(0.7)) {
      evolution.changeSpec();
    }
    append(
        MAIN,
        profile.formats().equals(List.of(FileFormat.AVRO)) ? ROWS_OF_SEVERAL_AVRO_BLOCKS : 200);
    List<Runnable> steps = steps();
    int upgrades = profile.lastVersion() - profile.firstVersion();
    for (int i = 1; i <= upgrades; i++) {
      steps.add(i * steps.size() / (upgrades + 1) - 2, evolution::upgrade);
    }
    steps.forEach(Runnable::run);
    append(MAIN, 40);
    if (dice.chance(0.4)) {
      evolution.changeSchema();
    }
    if (profile.dropsPartitionSource()) {
      evolution.dropPartitionSource();
    }
    model.files(table.currentSnapshot()).keySet().stream()
        .filter(path -> path.endsWith(".parquet") && !profile.encrypted())
        .forEach(path -> features.addAll(ParquetLayout.features(path)));
  }

  /** Every kind of step, in a random order. */
  private List<Runnable> steps() {
    List<Runnable> steps = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      steps.add(() -> append(MAIN, dice.between(20, 160)));
      steps.add(() -> change(MAIN, this::deletePositions));
      steps.add(evolution::changeSchema);
    }
    for (int i = 0; i < 2; i++) {
      steps.add(() -> change(MAIN, this::upsert));
      if (profile.partitioned()) {
        steps.add(evolution::changeSpec);
      }
    }
    steps.add(() -> change(MAIN, this::overwrite));
    steps.add(() -> change(MAIN, this::compact));
    steps.add(this::rewriteManifests);
    steps.add(this::branch);
    steps.add(this::rollBack);
    steps.add(() -> table.manageSnapshots().createTag("tag", head()).commit());
    return dice.shuffled(steps);
  }

  private long head() {
    return table.currentSnapshot().snapshotId();
  }

  /** Runs a step that needs rows to work on. */
  private void change(String branch, Consumer<Commit> step) {
    Commit commit = new Commit(table, model, branch);
    if (!commit.files().isEmpty()) {
      step.accept(commit);
    }
  }

  private void append(String branch, int count) {
    Commit commit = new Commit(table, model, branch);
    AppendFiles append = dice.chance(0.5) ? table.newAppend() : table.newFastAppend();
    write(newRows(count, commit.files())).forEach(file -> append.appendFile(commit.add(file)));
    commit.finish(append);
  }

  /** Rows of a few partitions, new ones and ones that the files have. */
  private List<Row> newRows(int count, List<ModelFile> files) {
    Schema schema = table.schema();
    PartitionSpec spec = table.spec();
    List<Row> rows = new ArrayList<>();
    while (rows.size() < count) {
      Row leader =
          files.isEmpty() || dice.chance(0.6)
              ? values.row(schema)
              : dice.pick(dice.pick(files).rows()).as(schema.asStruct());
      for (int i = dice.between(count / 4, count * 3 / 4); i >= 0; i--) {
        Row row = values.row(schema);
        for (PartitionField field : spec.fields()) {
          if (!Objects.equals(
              Partition.apply(spec, field, row), Partition.apply(spec, field, leader))) {
            NestedField source = Column.byId(schema, field.sourceId()).top();
            row = row.with(source, leader.get(source));
          }
        }
        rows.add(row);
      }
    }
    return rows;
  }

  private List<ModelFile> write(List<Row> rows) {
    Map<Partition, List<Row>> groups = new LinkedHashMap<>();
    for (Row row : rows) {
      groups.computeIfAbsent(Partition.of(table.spec(), row), key -> new ArrayList<>()).add(row);
    }
    List<ModelFile> files = new ArrayList<>();
    groups.forEach((partition, group) -> files.add(writers.data(table.schema(), partition, group)));
    return files;
  }

  private RowDelta rowDelta(Commit commit) {
    return table.newRowDelta().validateFromSnapshot(commit.parent().snapshotId());
  }

  private void deletePositions(Commit commit) {
    if (evolution.version() == 1) {
      overwrite(commit);
      return;
    }
    RowDelta delta = rowDelta(commit);
    commit.deletePositions(delta, dice.sample(commit.files(), dice.between(1, 4)), writers, dice);
    commit.finish(delta);
  }

  /** Deletes by key, and may put rows of the same keys back in that commit, as streams do. */
  private void upsert(Commit commit) {
    EqualityDelete delete = new EqualityDelete(table, commit.files(), dice);
    if (evolution.version() == 1 || delete.rows().isEmpty()) {
      return;
    }
    RowDelta delta = rowDelta(commit).addDeletes(delete.write(writers));
    commit.apply(delete);
    if (dice.chance(0.6)) {
      List<Row> again = delete.rows().subList(0, Math.min(3, delete.rows().size()));
      List<ModelFile> added = write(again);
      added.forEach(file -> delta.addRows(commit.add(file)));
      features.add("upsert");
      if (dice.chance(0.4)) {
        commit.deletePositions(delta, dice.sample(added, 1), writers, dice);
        features.add("position delete in its data's commit");
      }
    }
    commit.finish(delta);
    if (delete.hasNullKey()) {
      features.add("null equality key");
    }
    evolution.changeKey(dice.pick(delete.key()));
  }

  /** Deletes a whole file, or rewrites it without some of its rows. */
  private void overwrite(Commit commit) {
    ModelFile file = dice.pick(commit.files());
    List<Row> kept = dice.sample(commit.rowsWithMetadata(file), file.rows().size() * 3 / 4);
    if (kept.isEmpty() || (commit.files().size() > 3 && dice.chance(0.3))) {
      commit.finish(table.newDelete().deleteFile(commit.remove(file)));
      return;
    }
    OverwriteFiles overwrite = table.newOverwrite().deleteFile(commit.remove(file));
    commit.finish(overwrite.addFile(commit.add(rewrite(file.partition(), kept))));
  }

  /**
   * Joins files of a partition. An equality delete may land meanwhile, and reaches the new file.
   */
  private void compact(Commit start) {
    Partition partition = dice.pick(start.files()).partition();
    List<ModelFile> sources =
        start.files().stream()
            .filter(f -> partition.sameAs(f.partition(), table))
            .limit(3)
            .toList();
    ModelFile joined =
        rewrite(
            partition, sources.stream().flatMap(f -> start.rowsWithMetadata(f).stream()).toList());
    RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(start.parent().snapshotId());
    EqualityDelete delete = new EqualityDelete(table, sources, dice);
    if (evolution.version() > 1 && !delete.rows().isEmpty() && dice.chance(0.5)) {
      RowDelta delta = rowDelta(start).addDeletes(delete.write(writers));
      start.apply(delete);
      start.finish(delta);
      rewrite.dataSequenceNumber(start.parent().sequenceNumber());
      joined = delete.applyTo(joined);
      features.add("compaction under a delete");
    }
    Commit commit = new Commit(table, model, MAIN);
    sources.forEach(file -> rewrite.deleteFile(commit.remove(file)));
    commit.finish(rewrite.addFile(commit.add(joined)));
    features.add("compaction");
  }

  /** Moves rows to a new file; since v3 their lineage goes with them. */
  private ModelFile rewrite(Partition partition, List<Row> rows) {
    if (evolution.version() < 3) {
      return writers.data(table.schema(), partition, rows);
    }
    features.add("stored row lineage");
    return writers.data(MetadataColumns.schemaWithRowLineage(table.schema()), partition, rows);
  }

  private void rewriteManifests() {
    Snapshot parent = table.currentSnapshot();
    table.rewriteManifests().clusterBy(file -> file.recordCount() % 2).commit();
    model.record(table.currentSnapshot(), model.files(parent));
    features.add("manifest rewrite");
  }

  private void branch() {
    table.manageSnapshots().createBranch("branch", head()).commit();
    append("branch", 30);
    change("branch", this::deletePositions);
  }

  private void rollBack() {
    long earlier = head();
    append(MAIN, 20);
    change(MAIN, this::deletePositions);
    table.manageSnapshots().rollbackTo(earlier).commit();
    features.add("rollback");
  }
}
