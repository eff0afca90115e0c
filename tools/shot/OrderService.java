import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The subject of docs/pools.png: after a few seconds its database stops replying. It exits after a minute. */
public class OrderService {
    static final int REQUESTS_PER_SECOND = 100;
    static final int HEALTHY_REQUEST_COUNT = 4 * REQUESTS_PER_SECOND;

    public static void main(String[] arguments) throws Exception {
        var database = new ServerSocket(0, 128, InetAddress.getLoopbackAddress());
        ExecutorService workers = Executors.newFixedThreadPool(16, createThreadFactory("http-worker"));
        Executors.newScheduledThreadPool(2, createThreadFactory("metrics")).scheduleAtFixedRate(System::nanoTime, 0, 200, TimeUnit.MILLISECONDS);
        for (int request = 0; request < 60 * REQUESTS_PER_SECOND; request++) {
            boolean isHealthy = request < HEALTHY_REQUEST_COUNT;
            workers.submit(() -> handleRequest(database, isHealthy));
            Thread.sleep(1000 / REQUESTS_PER_SECOND);
        }
        System.exit(0);
    }

    static ThreadFactory createThreadFactory(String prefix) {
        var threadCount = new AtomicInteger();
        return task -> new Thread(task, prefix + "-" + threadCount.incrementAndGet());
    }

    static int handleRequest(ServerSocket database, boolean isHealthy) throws IOException, InterruptedException {
        if (isHealthy) {
            Thread.sleep(30);
            return 0;
        }
        try (var connection = new Socket(database.getInetAddress(), database.getLocalPort()); var accepted = database.accept()) {
            return connection.getInputStream().read();
        }
    }
}
