import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/** Submits 40 tasks with the fault that args[0] names to an executor, and runs until stdin closes. */
public class Faults {
    public static void main(String[] args) throws Exception {
        String mode = args[0];
        var threadCount = new AtomicInteger();
        var executor = new ThreadPoolExecutor(mode.equals("core-size") ? 2 : 4, 4, 1, TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(), task -> new Thread(task, "orders-" + threadCount.incrementAndGet()));
        var silentPeer = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        var permits = new Semaphore(1);
        var locks = new Object[] {new Object(), new Object()};
        var bothLocked = new CountDownLatch(2);
        for (int i = 0; i < 40; i++) {
            int parity = i % 2;
            executor.submit(() -> {
                switch (mode) {
                    case "peer" -> new Socket(silentPeer.getInetAddress(), silentPeer.getLocalPort()).getInputStream().read();
                    case "semaphore" -> {
                        permits.acquire();
                        Thread.sleep(600_000);
                    }
                    case "cycle" -> {
                        synchronized (locks[parity]) {
                            bothLocked.countDown();
                            bothLocked.await();
                            synchronized (locks[1 - parity]) {}
                        }
                    }
                    case "core-size" -> Thread.sleep(600_000);
                    default -> {}
                }
                return null;
            });
        }
        System.out.println("{}");
        System.in.read();
        System.exit(0);
    }
}
