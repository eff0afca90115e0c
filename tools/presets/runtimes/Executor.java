import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import org.apache.tomcat.util.threads.TaskQueue;

/** Arguments: PRESET MIN_THREADS MAX_THREADS QUEUE_LIMIT INTERVAL_MS TASK_MS DURATION_MS. A queue limit of 0 is none. */
public final class Executor {
    private record Pool(ExecutorService service, IntSupplier peakThreadCount) { }

    private static Pool createPool(String preset, int minThreads, int maxThreads, int queueLimit) {
        if (preset.equals("tomcat")) { // as AbstractEndpoint.createExecutor does
            var queue = new TaskQueue(queueLimit);
            var pool = new org.apache.tomcat.util.threads.ThreadPoolExecutor(minThreads, maxThreads, 60, TimeUnit.SECONDS, queue);
            queue.setParent(pool);
            return new Pool(pool, pool::getLargestPoolSize);
        }
        var pool = preset.equals("java-cached") ? (ThreadPoolExecutor) Executors.newCachedThreadPool()
                : new ThreadPoolExecutor(minThreads, maxThreads, 60, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queueLimit));
        return new Pool(pool, pool::getLargestPoolSize);
    }

    private static void sleepUntil(long deadline) {
        while (System.nanoTime() < deadline) {
            LockSupport.parkNanos(deadline - System.nanoTime());
        }
    }

    public static void main(String[] arguments) throws Exception {
        int[] values = java.util.Arrays.stream(arguments).skip(1).mapToInt(Integer::parseInt).toArray();
        long interval = values[3] * 1_000_000L, taskTime = values[4] * 1_000_000L, duration = values[5] * 1_000_000L;
        Pool pool = createPool(arguments[0], values[0], values[1], values[2] == 0 ? Integer.MAX_VALUE : values[2]);
        var completedCount = new AtomicInteger();
        Runnable task = () -> {
            sleepUntil(System.nanoTime() + taskTime);
            completedCount.incrementAndGet();
        };
        int rejectedCount = 0;
        long start = System.nanoTime();
        for (long offset = 0; offset < duration; offset += interval) {
            sleepUntil(start + offset);
            try {
                pool.service().execute(task);
            } catch (RejectedExecutionException error) {
                rejectedCount++;
            }
        }
        sleepUntil(start + duration);
        double throughput = completedCount.get() * 1e9 / duration;
        System.out.println("{\"threads\":{\"peak\":" + pool.peakThreadCount().getAsInt() + "},\"tasks\":{\"rejected\":" + rejectedCount + "},\"throughput\":" + throughput + "}");
        Runtime.getRuntime().halt(0);
    }
}
