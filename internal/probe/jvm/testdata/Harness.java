import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

/**
 * Shared by the test programs. Each line of standard input is a number of garbage collections to
 * run. The answer is one JSON object of what the JVM then reports of itself.
 */
final class Harness {
    private static final Map<String, LongSupplier> VALUES = new TreeMap<>();
    private static volatile Object garbage;

    interface Action {
        void run() throws Exception;
    }

    static Runnable toRunnable(Action action) {
        return () -> {
            try {
                action.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        };
    }

    static void sleepForever() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    static void waitUntil(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(2);
        }
    }

    /** Returns once the new thread has stopped running. */
    static Thread startThread(String name, Action action) throws InterruptedException {
        var thread = new Thread(toRunnable(action), name);
        thread.setDaemon(true);
        thread.start();
        waitUntil(() -> thread.getState() != Thread.State.RUNNABLE);
        return thread;
    }

    static ThreadFactory createFactory(String prefix) {
        var count = new java.util.concurrent.atomic.AtomicInteger();
        return task -> new Thread(task, prefix + "-" + count.incrementAndGet());
    }

    static void addValue(String key, LongSupplier value) {
        VALUES.put(key, value);
    }

    static void addPool(String name, LongSupplier threads, LongSupplier busy, LongSupplier queued, LongSupplier completed) {
        addValue(name + "/threads", threads);
        addValue(name + "/busy", busy);
        addValue(name + "/queued", queued);
        addValue(name + "/completed", completed);
    }

    static void addPool(String name, ThreadPoolExecutor pool) {
        addPool(name, pool::getPoolSize, pool::getActiveCount, () -> pool.getQueue().size(), pool::getCompletedTaskCount);
    }

    static long countCollections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    /** Young collections, with a full one now and then. Each moves objects to new addresses. */
    private static void collectGarbage(int count) throws InterruptedException {
        for (int index = 0; index < count; index++) {
            long before = countCollections();
            if (index % 50 == 49) {
                System.gc();
            }
            while (countCollections() == before) {
                garbage = new byte[64 << 10];
            }
            Thread.sleep(1);
        }
    }

    static void serveCommands() throws Exception {
        addValue("collections", Harness::countCollections);
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            collectGarbage(Integer.parseInt(line));
            var report = new StringJoiner(",", "{", "}");
            VALUES.forEach((key, value) -> report.add("\"" + key + "\":" + value.getAsLong()));
            System.out.println(report);
        }
        Runtime.getRuntime().halt(0);
    }
}
