import java.util.concurrent.*;

/** Starts 2,000 workers in 10 pools. Half of each pool sleeps in a task, and half is idle. */
public final class ManyThreads {
    public static void main(String[] arguments) throws Exception {
        for (int poolIndex = 0; poolIndex < 10; poolIndex++) {
            var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(200);
            for (int index = 0; index < 100; index++) {
                pool.execute(Harness.toRunnable(Harness::sleepForever));
            }
            pool.prestartAllCoreThreads();
        }
        Harness.serveCommands();
    }
}
