package calve.oracle;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.types.Types;

/** SQLite catalogs named "java", as Java's JDBC catalog writes them. */
final class JdbcCatalogs {
  private static final Namespace DB = Namespace.of("db");

  private JdbcCatalogs() {}

  /**
   * Writes VERSION.db, where each table is in the namespace db under its folder's name. The first is
   * in a nested namespace as well, under an awkward name.
   */
  static JdbcCatalog create(Path folder, String version, List<String> metadataFiles) {
    JdbcCatalog catalog = new JdbcCatalog(properties -> LocalTable.IO, null, true);
    catalog.initialize(
        "java",
        Map.of(
            "uri", "jdbc:sqlite:" + folder.resolve(version + ".db"),
            "warehouse", folder.toString(),
            "jdbc.schema-version", version));
    catalog.createNamespace(DB);
    for (String file : metadataFiles) {
      String name = Path.of(file).getParent().getParent().getFileName().toString();
      catalog.registerTable(TableIdentifier.of(DB, name), file);
    }
    Namespace nested = Namespace.of("db", "in ner+");
    catalog.createNamespace(nested);
    catalog.registerTable(TableIdentifier.of(nested, "a/b 100%"), metadataFiles.get(0));
    return catalog;
  }

  /** Adds the view db.v. */
  static void addView(JdbcCatalog catalog) {
    catalog
        .buildView(TableIdentifier.of(DB, "v"))
        .withSchema(new Schema(Types.NestedField.required(1, "one", Types.IntegerType.get())))
        .withDefaultNamespace(DB)
        .withQuery("spark", "select 1 as one")
        .create();
  }
}
