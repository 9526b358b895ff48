package calve.oracle;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NoSuchViewException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.Endpoint;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.FetchScanTasksRequest;
import org.apache.iceberg.rest.requests.PlanTableScanRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;

/**
 * Java's REST handlers and parsers over a JDBC catalog, on loopback.
 *
 * <p>Takes a folder for the catalogs and then metadata files. Prints its port, and serves until its
 * input ends. The warehouse that a client names says who plans: client, sync or async.
 */
public final class RestServer {
  private static final String SEPARATOR = "%1F";
  private static final int TASKS_PER_PAGE = 2;

  private final ObjectMapper mapper = new ObjectMapper();
  private final JdbcCatalog catalog;

  private RestServer(JdbcCatalog catalog) {
    this.catalog = catalog;
    mapper.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
    mapper.setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
    RESTSerializers.registerAll(mapper);
  }

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]);
    List<String> tables = List.of(arguments).subList(1, arguments.length);
    JdbcCatalogs.create(folder, "V0", tables).close();
    try (JdbcCatalog catalog = JdbcCatalogs.create(folder, "V1", tables)) {
      JdbcCatalogs.addView(catalog);
      HttpServer server =
          HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
      server.createContext("/v1/", new RestServer(catalog)::respond);
      server.start();
      System.out.println(server.getAddress().getPort());
      System.in.transferTo(OutputStream.nullOutputStream());
    }
    // The thread that makes asynchronous plans would keep the process alive.
    System.exit(0);
  }

  private void respond(HttpExchange exchange) throws IOException {
    int status = 200;
    byte[] body;
    try {
      body = mapper.writeValueAsBytes(route(exchange));
    } catch (RuntimeException | IOException e) {
      boolean missing =
          e instanceof NoSuchTableException
              || e instanceof NoSuchViewException
              || e instanceof NoSuchNamespaceException;
      status = missing ? 404 : 400;
      body =
          mapper.writeValueAsBytes(
              ErrorResponse.builder()
                  .responseCode(status)
                  .withType(e.getClass().getSimpleName())
                  .withMessage(e.getMessage())
                  .build());
    }
    exchange.sendResponseHeaders(status, body.length);
    try (exchange) {
      exchange.getResponseBody().write(body);
    }
  }

  private Object route(HttpExchange exchange) throws IOException {
    String rawQuery = exchange.getRequestURI().getRawQuery();
    Map<String, String> query = rawQuery == null ? Map.of() : RESTUtil.decodeFormData(rawQuery);
    List<String> path = List.of(exchange.getRequestURI().getRawPath().substring(4).split("/"));
    if (path.get(0).equals("config")) {
      return config(query.getOrDefault("warehouse", "client"));
    }
    String token = query.get("pageToken");
    String size = query.get("pageSize");
    if (path.size() == 2) {
      Namespace parent =
          query.containsKey("parent")
              ? RESTUtil.namespaceFromQueryParam(query.get("parent"))
              : Namespace.empty();
      return CatalogHandlers.listNamespaces(catalog, parent, token, size);
    }
    Namespace namespace = RESTUtil.decodeNamespaceAsPathSegment(path.get(2), SEPARATOR);
    if (path.size() == 4) {
      return CatalogHandlers.listTables(catalog, namespace, token, size);
    }
    TableIdentifier name = TableIdentifier.of(namespace, RESTUtil.decodePathSegment(path.get(4)));
    if (path.get(3).equals("views")) {
      return CatalogHandlers.loadView(catalog, name);
    }
    String planner = path.get(0);
    return path.size() == 5
        ? load(name, planner)
        : plan(exchange, name, path.subList(5, path.size()), planner.equals("async"));
  }

  private static ConfigResponse config(String planner) {
    return ConfigResponse.builder()
        .withDefault("rest-page-size", "3")
        .withOverride("prefix", planner)
        .withEndpoints(
            List.of(
                Endpoint.V1_LIST_NAMESPACES,
                Endpoint.V1_LIST_TABLES,
                Endpoint.V1_LOAD_TABLE,
                Endpoint.V1_LOAD_VIEW,
                Endpoint.V1_SUBMIT_TABLE_SCAN_PLAN,
                Endpoint.V1_FETCH_TABLE_SCAN_PLAN,
                Endpoint.V1_CANCEL_TABLE_SCAN_PLAN,
                Endpoint.V1_FETCH_TABLE_SCAN_PLAN_TASKS))
        .build();
  }

  private LoadTableResponse load(TableIdentifier name, String planner) {
    return LoadTableResponse.builder()
        .withTableMetadata(
            CatalogHandlers.loadTable(catalog, name, SnapshotMode.ALL).tableMetadata())
        .addConfig("scan-planning-mode", planner.equals("client") ? "client" : "server")
        .build();
  }

  private Object plan(HttpExchange exchange, TableIdentifier name, List<String> path, boolean async)
      throws IOException {
    String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    if (path.get(0).equals("tasks")) {
      return CatalogHandlers.fetchScanTasks(
          catalog, name, mapper.readValue(body, FetchScanTasksRequest.class));
    }
    if (path.size() == 1) {
      PlanTableScanRequest request = mapper.readValue(body, PlanTableScanRequest.class);
      return CatalogHandlers.planTableScan(
          catalog, name, request, scan -> async, scan -> TASKS_PER_PAGE);
    }
    if (exchange.getRequestMethod().equals("DELETE")) {
      CatalogHandlers.cancelPlanTableScan(path.get(1));
      return Map.of();
    }
    return CatalogHandlers.fetchPlanningResult(catalog, name, path.get(1));
  }
}
