import java.io.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs 2,000 workers in 10 pools, and 1,000 tasks a second that sleep. With the argument "busy", one
 * more thread computes and allocates. It answers each line of input with that thread's progress.
 */
public final class ManyThreads {
    private static volatile Object result;

    public static void main(String[] arguments) throws Exception {
        var pools = new ArrayList<ThreadPoolExecutor>();
        for (int index = 0; index < 10; index++) {
            pools.add((ThreadPoolExecutor) Executors.newFixedThreadPool(200));
            pools.get(index).prestartAllCoreThreads();
        }
        Executors.newSingleThreadScheduledExecutor().scheduleAtFixedRate(
                () -> pools.forEach(pool -> pool.execute(() -> LockSupport.parkNanos(20_000_000))), 0, 10, TimeUnit.MILLISECONDS);
        var operationCount = new LongAdder();
        if (List.of(arguments).contains("busy")) {
            var digest = java.security.MessageDigest.getInstance("SHA-256");
            new Thread(() -> {
                for (byte[] data = new byte[1024]; ; operationCount.increment()) {
                    result = digest.digest(data);
                }
            }).start();
        }
        var input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            System.out.println("{\"operations\":" + operationCount.sum() + "}");
        }
        Runtime.getRuntime().halt(0);
    }
}
