package calve.oracle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.encryption.EncryptionUtil;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.apache.iceberg.encryption.StandardEncryptionManager;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.io.OutputFile;

/** A table in a local folder with a version hint, one writer, and seeded snapshot ids. */
final class LocalTable implements TableOperations {
  static final FileIO IO = new LocalIo();

  /** Reads data and delete files, by their own keys where they have any. */
  static final FileIO DECRYPTING_IO = EncryptingFileIO.combine(IO, newEncryption());

  private final Path folder;
  private final Dice dice;
  private final EncryptionManager encryption;
  private TableMetadata current;
  private int version;
  private Runnable listener = () -> {};

  private LocalTable(Path folder, Dice dice, boolean encrypted) {
    this.folder = folder;
    this.dice = dice;
    encryption = encrypted ? newEncryption() : PlaintextEncryptionManager.instance();
  }

  private static EncryptionManager newEncryption() {
    return new StandardEncryptionManager(List.of(), TestKeys.ID, 16, new TestKeys());
  }

  static BaseTable create(Path folder, Schema schema, Profile profile, Dice dice) {
    return create(folder, schema, profile.tableProperties(), profile.encrypted(), dice);
  }

  static BaseTable create(
      Path folder, Schema schema, Map<String, String> properties, boolean encrypted, Dice dice) {
    LocalTable operations = new LocalTable(folder, dice, encrypted);
    operations.commit(
        null,
        TableMetadata.newTableMetadata(
            schema, PartitionSpec.unpartitioned(), folder.toString(), properties));
    return new BaseTable(operations, folder.getFileName().toString(), report -> {});
  }

  @Override
  public void commit(TableMetadata base, TableMetadata metadata) {
    String codec = metadata.property(TableProperties.METADATA_COMPRESSION, "none");
    String location =
        metadataFileLocation("v" + ++version + TableMetadataParser.getFileExtension(codec));
    // By a rename, as in Hadoop tables, so that a follower never finds part of a file.
    Path staged = folder.resolve("metadata").resolve("." + Path.of(location).getFileName());
    TableMetadataParser.write(withKeys(metadata), IO.newOutputFile(staged.toString()));
    try {
      Files.move(staged, Path.of(location), StandardCopyOption.ATOMIC_MOVE);
      Files.writeString(staged, "" + version);
      Path hint = Path.of(metadataFileLocation("version-hint.text"));
      Files.move(staged, hint, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    current = TableMetadataParser.read(IO, location);
    // No two commits share a millisecond, so that a time names one snapshot in every run.
    while (System.currentTimeMillis() <= current.lastUpdatedMillis() + 1) {
      Thread.onSpinWait();
    }
    listener.run();
  }

  void afterEachCommit(Runnable action) {
    listener = action;
  }

  /** As Hive's catalog does. Only version 3 may name the table's key among its properties. */
  private TableMetadata withKeys(TableMetadata metadata) {
    if (!(encryption instanceof StandardEncryptionManager)) {
      return metadata;
    }
    TableMetadata.Builder builder = TableMetadata.buildFrom(metadata);
    EncryptionUtil.encryptionKeys(encryption).values().forEach(builder::addEncryptionKey);
    if (metadata.formatVersion() >= 3) {
      builder.setProperties(Map.of(TableProperties.ENCRYPTION_TABLE_KEY, TestKeys.ID));
    }
    return builder.build();
  }

  @Override
  public EncryptionManager encryption() {
    return encryption;
  }

  @Override
  public TableMetadata current() {
    return current;
  }

  @Override
  public TableMetadata refresh() {
    return current;
  }

  @Override
  public long newSnapshotId() {
    return dice.positiveLong();
  }

  @Override
  public FileIO io() {
    return encryption instanceof StandardEncryptionManager
        ? EncryptingFileIO.combine(IO, encryption)
        : IO;
  }

  @Override
  public String metadataFileLocation(String name) {
    return folder.resolve("metadata").resolve(name).toString();
  }

  @Override
  public LocationProvider locationProvider() {
    return LocationProviders.locationsFor(folder.toString(), Map.of());
  }

  private static final class LocalIo implements FileIO {
    private static final long serialVersionUID = 1;

    @Override
    public InputFile newInputFile(String path) {
      return org.apache.iceberg.Files.localInput(path);
    }

    @Override
    public OutputFile newOutputFile(String path) {
      return org.apache.iceberg.Files.localOutput(path);
    }

    @Override
    public void deleteFile(String path) {
      try {
        Files.deleteIfExists(Path.of(path));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
