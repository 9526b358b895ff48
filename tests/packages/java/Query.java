import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Properties;

/** Runs the statements given, prints the last one's value, and lists tables as a BI tool does. */
public class Query {
  public static void main(String[] statements) throws Exception {
    Properties properties = new Properties();
    properties.setProperty("allow_unsigned_extensions", "true");
    properties.setProperty("autoinstall_known_extensions", "false");
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:", properties);
        Statement statement = connection.createStatement()) {
      for (String text : statements) statement.execute(text);
      ResultSet rows = statement.getResultSet();
      while (rows.next()) System.out.println(rows.getString(1));
      ResultSet columns = connection.getMetaData().getColumns("lake", null, null, null);
      while (columns.next()) {
        System.out.println(columns.getString("TABLE_NAME") + " " + columns.getString("COLUMN_NAME"));
      }
    }
  }
}
