import com.zaxxer.hikari.*;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.*;
import java.nio.channels.Selector;
import java.sql.Connection;
import java.util.*;
import javax.sql.DataSource;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.server.handler.AbstractHandler;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Runs Tomcat, whose requests exhaust a HikariCP pool, and a saturated and an idle Jetty. */
public final class Servers {
    private static final List<Socket> CLIENTS = new ArrayList<>();

    private static Socket sendRequest(int port) throws IOException {
        var client = new Socket(InetAddress.getLoopbackAddress(), port);
        client.getOutputStream().write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes());
        CLIENTS.add(client);
        return client;
    }

    private static <T> T createStub(Class<T> type) {
        return type.cast(Proxy.newProxyInstance(Servers.class.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
            Class<?> result = method.getReturnType();
            if (result == boolean.class) {
                return true;
            }
            if (result == int.class) {
                return 0;
            }
            return result == Connection.class ? createStub(Connection.class) : null;
        }));
    }

    private static HikariDataSource createConnectionPool(String name, int size, DataSource database) {
        var config = new HikariConfig();
        config.setDataSource(database);
        config.setInitializationFailTimeout(-1);
        config.setPoolName(name);
        config.setMaximumPoolSize(size);
        config.setConnectionTimeout(3_600_000);
        return new HikariDataSource(config);
    }

    private static void startTomcat() throws Exception {
        HikariDataSource connections = createConnectionPool("orders-db", 2, createStub(DataSource.class));
        var tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("minSpareThreads", "2");
        tomcat.getConnector().setProperty("maxThreads", "5");
        var context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", new jakarta.servlet.GenericServlet() {
            public void service(jakarta.servlet.ServletRequest request, jakarta.servlet.ServletResponse response) {
                Harness.toRunnable(() -> { connections.getConnection(); Harness.sleepForever(); }).run();
            }
        });
        context.addServletMappingDecoded("/*", "orders");
        tomcat.start();
        var pool = (ThreadPoolExecutor) tomcat.getConnector().getProtocolHandler().getExecutor();
        for (int index = 1; index <= 9; index++) {
            int expected = index;
            sendRequest(tomcat.getConnector().getLocalPort());
            Harness.waitUntil(() -> pool.getActiveCount() == Math.min(expected, 5) && pool.getQueue().size() == Math.max(expected - 5, 0));
        }
        Harness.addPool("tomcat", pool::getPoolSize, pool::getActiveCount, () -> pool.getQueue().size(), pool::getCompletedTaskCount);
        Harness.addValue("connection-waiters", () -> connections.getHikariPoolMXBean().getThreadsAwaitingConnection());
    }

    private static QueuedThreadPool startJetty(String name) throws Exception {
        var pool = new QueuedThreadPool(8, 6, 3_600_000);
        pool.setName(name);
        pool.setReservedThreads(1);
        var server = new Server(pool);
        var connector = new ServerConnector(server, 1, 2);
        connector.setHost("127.0.0.1");
        server.addConnector(connector);
        server.setHandler(new AbstractHandler() {
            public void handle(String path, Request base, javax.servlet.http.HttpServletRequest request, javax.servlet.http.HttpServletResponse response) {
                base.setHandled(true);
            }
        });
        server.start();
        sendRequest(connector.getLocalPort()).getInputStream().read(); // the first request starts the reserved thread
        Harness.waitUntil(() -> pool.getAvailableReservedThreads() == 1 && pool.getUtilizedThreads() == 0);
        Harness.addPool(name, pool::getThreads, pool::getUtilizedThreads, pool::getQueueSize, () -> -1);
        Harness.addValue(name + "/reserved", () -> pool.getLeasedThreads() + pool.getAvailableReservedThreads());
        return pool;
    }

    public static void main(String[] arguments) throws Exception {
        java.util.logging.LogManager.getLogManager().reset();
        startTomcat();
        var unreachable = (DataSource) Proxy.newProxyInstance(Servers.class.getClassLoader(), new Class<?>[] {DataSource.class}, (proxy, method, parameters) -> {
            if (method.getName().equals("getConnection")) {
                Harness.sleepForever();
            }
            return method.getReturnType() == int.class ? 0 : null;
        });
        Harness.startThread("connecting", createConnectionPool("unreachable-db", 4, unreachable)::getConnection);
        startJetty("jetty-idle");
        QueuedThreadPool saturated = startJetty("jetty-saturated");
        saturated.execute(Harness.toRunnable(() -> Selector.open().select())); // a task, unlike Jetty's own selectors
        for (int index = 0; index < 9; index++) {
            saturated.execute(Harness.toRunnable(Harness::sleepForever));
        }
        Harness.serveCommands();
    }
}
