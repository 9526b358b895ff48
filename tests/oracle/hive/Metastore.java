import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.SSLServerSocketFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.api.GetTableRequest;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore.Iface;
import org.apache.iceberg.Schema;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.common.DynConstructors;
import org.apache.iceberg.common.DynMethods;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.avro.DataWriter;
import org.apache.iceberg.hive.HiveCatalog;
import org.apache.iceberg.types.Types;
import org.apache.thrift.ProcessFunction;
import org.apache.thrift.TBase;
import org.apache.thrift.TProcessor;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TSaslServerTransport;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.TTransportFactory;

/**
 * Hive's own handler and processor, on loopback: its main program would bind every interface. It
 * prints its ports by name, and serves until its input ends.
 *
 * <p>With no argument this is Hive 2, into which Iceberg's HiveCatalog writes tables. With the port
 * of that one it is Hive 4, for which Iceberg has no client, and copies them.
 */
public final class Metastore {
  private static final String HIVE = "org.apache.hadoop.hive.metastore.";
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.required(1, "id", Types.LongType.get()));

  public static void main(String[] args) throws Exception {
    Iface handler = args.length == 0 ? hive2() : hive4();
    TProcessor processor = new ThriftHiveMetastore.Processor<>(handler);
    TTransportFactory plain = new TTransportFactory();
    TTransportFactory kerberos =
        new TSaslServerTransport.Factory("GSSAPI", "hive", "localhost", Map.of(), null);
    int port = serve(socket(), processor, plain);
    if (args.length == 0) {
      write(port, handler);
    } else {
      copy(Integer.parseInt(args[0]), handler);
    }
    System.out.printf(
        "{\"plain\": %d, \"old\": %d, \"tls\": %d, \"mutual\": %d, \"kerberos\": %d}%n",
        port,
        serve(socket(), new BeforeRequests(handler, new HashMap<>()), plain),
        serve(tlsSocket(false), processor, plain),
        serve(tlsSocket(true), processor, plain),
        serve(socket(), processor, kerberos));
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }

  private static Iface hive2() throws Exception {
    Class<?> type = Class.forName("org.apache.hadoop.hive.conf.HiveConf");
    return DynMethods.builder("newRetryingHMSHandler")
        .impl(HIVE + "HiveMetaStore", String.class, type, boolean.class)
        .buildStatic()
        .invoke("test", type.getConstructor().newInstance(), false);
  }

  private static Iface hive4() throws Exception {
    Configuration conf =
        DynMethods.builder("newMetastoreConf")
            .impl(HIVE + "conf.MetastoreConf")
            .buildStatic()
            .invoke();
    Object base =
        DynConstructors.builder()
            .impl(HIVE + "HMSHandler", String.class, Configuration.class)
            .build()
            .newInstance("test", conf);
    Class<?> type = Class.forName(HIVE + "IHMSHandler");
    return DynMethods.builder("getProxy")
        .impl(HIVE + "HMSHandlerProxyFactory", Configuration.class, type, boolean.class)
        .buildStatic()
        .invoke(conf, base, false);
  }

  /** As Hive was before 2.3. */
  private static final class BeforeRequests extends ThriftHiveMetastore.Processor<Iface> {
    BeforeRequests(Iface handler, Map<String, ProcessFunction<Iface, ? extends TBase>> calls) {
      super(handler, calls);
      calls.keySet().removeIf(name -> name.endsWith("_req"));
    }
  }

  private static ServerSocket socket() throws IOException {
    return new ServerSocket(0, 50, LOOPBACK);
  }

  private static ServerSocket tlsSocket(boolean mutual) throws IOException {
    var socket =
        (SSLServerSocket) SSLServerSocketFactory.getDefault().createServerSocket(0, 50, LOOPBACK);
    socket.setNeedClientAuth(mutual);
    return socket;
  }

  private static int serve(ServerSocket socket, TProcessor processor, TTransportFactory transport)
      throws Exception {
    var options = new TThreadPoolServer.Args(new TServerSocket(socket));
    var server = new TThreadPoolServer(options.processor(processor).transportFactory(transport));
    Thread thread = new Thread(server::serve);
    thread.setDaemon(true);
    thread.start();
    return socket.getLocalPort();
  }

  private static void write(int port, Iface handler) throws Exception {
    Configuration conf = new Configuration();
    conf.set("iceberg.engine.hive.lock-enabled", "false");
    conf.set("hive.metastore.warehouse.dir", System.getProperty("hive.metastore.warehouse.dir"));
    HiveCatalog catalog = new HiveCatalog();
    catalog.setConf(conf);
    catalog.initialize("hive", Map.of("uri", "thrift://127.0.0.1:" + port));
    for (String name : List.of("db", "empty", "many")) catalog.createNamespace(Namespace.of(name));
    var table = catalog.createTable(TableIdentifier.of("db", "first"), SCHEMA);
    append(table, 1);
    append(table, 2);
    catalog.renameTable(TableIdentifier.of("db", "first"), TableIdentifier.of("db", "t"));
    catalog
        .buildView(TableIdentifier.of("db", "v"))
        .withSchema(SCHEMA)
        .withDefaultNamespace(Namespace.of("db"))
        .withQuery("spark", "select 1 as id")
        .create();

    Table model = handler.get_table_req(new GetTableRequest("db", "t")).getTable();
    Table ordinary = renamed(model, "db", "ordinary");
    ordinary.setParameters(new HashMap<>(Map.of("EXTERNAL", "TRUE")));
    handler.create_table(ordinary);
    for (int i = 0; i < 101; i++) {
      Table copy = renamed(model, "many", "t%03d".formatted(i));
      copy.putToParameters("table_type", "iceberg");
      handler.create_table(copy);
    }
  }

  private static Table renamed(Table table, String database, String name) {
    Table copy = table.deepCopy();
    copy.setDbName(database);
    copy.setTableName(name);
    return copy;
  }

  private static void append(org.apache.iceberg.Table table, long id) throws IOException {
    var file = table.io().newOutputFile(table.locationProvider().newDataLocation(id + ".avro"));
    var writer =
        Avro.writeData(file).forTable(table).createWriterFunc(DataWriter::create).<Record>build();
    try (writer) {
      writer.write(GenericRecord.create(SCHEMA).copy("id", id));
    }
    table.newAppend().appendFile(writer.toDataFile()).commit();
  }

  private static void copy(int port, Iface handler) throws Exception {
    try (TSocket socket = new TSocket("127.0.0.1", port)) {
      socket.open();
      Iface source = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
      for (String name : List.of("db", "empty")) {
        handler.create_database(new Database(name, null, null, Map.of()));
        for (String table : source.get_all_tables(name)) {
          handler.create_table(source.get_table_req(new GetTableRequest(name, table)).getTable());
        }
      }
    }
  }
}
