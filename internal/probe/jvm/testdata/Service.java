import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Holds every kind of executor and wait of the JDK in a fixed state. */
public final class Service {
    private static final int MAX = Integer.MAX_VALUE;

    /** Comparable, for PriorityBlockingQueue. */
    private record Task(Harness.Action action) implements Runnable, Comparable<Task> {
        public void run() {
            Harness.toRunnable(action).run();
        }

        public int compareTo(Task other) {
            return 0;
        }
    }

    /** Keeps its task in a field of its own, and hides fields of Thread. */
    private static final class CustomThread extends Thread {
        private final Runnable target;
        private final int name = 1;
        private final String holder = "";

        CustomThread(Runnable task, String threadName) {
            super(threadName);
            target = task;
        }

        public void run() {
            target.run();
        }
    }

    private static final class Account { }

    private static ThreadPoolExecutor createPool(int core, int max, BlockingQueue<Runnable> queue, ThreadFactory factory) {
        return new ThreadPoolExecutor(core, max, 1, TimeUnit.HOURS, queue, factory);
    }

    /** Completes three tasks, then submits blockedCount that never end. */
    private static ThreadPoolExecutor fillPool(String name, ThreadPoolExecutor pool, int blockedCount) throws Exception {
        for (int index = 1; index <= 3; index++) {
            int expected = index;
            pool.execute(new Task(() -> { }));
            Harness.waitUntil(() -> pool.getCompletedTaskCount() == expected && pool.getActiveCount() == 0);
        }
        for (int index = 1; index <= blockedCount; index++) {
            int expected = Math.min(index, pool.getCorePoolSize());
            pool.execute(new Task(Harness::sleepForever));
            Harness.waitUntil(() -> pool.getActiveCount() >= expected);
        }
        Harness.addPool(name, pool);
        return pool;
    }

    private static ThreadPoolExecutor startPool(String name, int core, int max, BlockingQueue<Runnable> queue, int blockedCount) throws Exception {
        return fillPool(name, createPool(core, max, queue, Harness.createFactory(name)), blockedCount);
    }

    private static void startExecutors() throws Exception {
        startPool("linked", 2, 16, new LinkedBlockingQueue<>(), 9);
        startPool("array", 1, 2, new ArrayBlockingQueue<>(5), 7);
        startPool("synchronous", 0, MAX, new SynchronousQueue<>(), 2);
        startPool("deque", 1, 1, new LinkedBlockingDeque<>(30), 5);
        startPool("priority", 1, 1, new PriorityBlockingQueue<>(), 7);
        startPool("transfer", 1, 1, new LinkedTransferQueue<>(), 9);
        startPool("transfer-idle", 2, 2, new LinkedTransferQueue<>(), 0);
        startPool("partly-idle", 3, 3, new LinkedBlockingQueue<>(10), 1);
        startPool("same-name", 1, 1, new LinkedBlockingQueue<>(), 2);
        fillPool("same-name#2", createPool(2, 2, new LinkedBlockingQueue<>(), Harness.createFactory("same-name")), 5);
        fillPool("wrapped", createPool(1, 1, new LinkedBlockingQueue<>(), worker -> {
            Callable<Object> callable = Executors.callable(worker);
            Runnable inner = Harness.toRunnable(callable::call);
            return new Thread(() -> inner.run(), "wrapped-1");
        }), 3);
        fillPool("subclass", new ThreadPoolExecutor(1, 4, 1, TimeUnit.HOURS, new LinkedBlockingQueue<>() { },
                worker -> new CustomThread(worker, "subclass-1")) { }, 4);

        var scheduled = new ScheduledThreadPoolExecutor(1, Harness.createFactory("scheduled"));
        int futureCount = 40;
        for (int index = 0; index < futureCount; index++) {
            scheduled.schedule(() -> { }, 1 + index, TimeUnit.HOURS);
        }
        fillPool("scheduled", scheduled, 21);
        Harness.addValue("scheduled/queued", () -> scheduled.getQueue().size() - futureCount);
    }

    private static void addForkJoinPool(String name, ForkJoinPool pool) {
        Harness.addPool(name, pool::getPoolSize, pool::getActiveThreadCount, () -> pool.getQueuedSubmissionCount() + pool.getQueuedTaskCount(), () -> -1);
    }

    private static void startForkJoinPools() throws Exception {
        var pool = new ForkJoinPool(2, owner -> {
            var thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(owner);
            thread.setName("fork-join-1");
            return thread;
        }, null, false);
        var started = new Semaphore(0);
        pool.execute(Harness.toRunnable(() -> { started.release(); Harness.sleepForever(); }));
        started.acquire();
        pool.execute(Harness.toRunnable(() -> {
            for (int index = 0; index < 4; index++) {
                ForkJoinTask.adapt(() -> { }).fork();
            }
            started.release();
            Harness.sleepForever();
        }));
        started.acquire();
        for (int index = 0; index < 6; index++) {
            pool.execute(() -> { });
        }
        addForkJoinPool("fork-join", pool);

        ForkJoinPool.commonPool().execute(started::release);
        started.acquire();
        addForkJoinPool("ForkJoinPool.commonPool-worker", ForkJoinPool.commonPool());
    }

    /** A class initializer pins a virtual thread to its carrier in every release. */
    private static final class PinnedInitializer {
        static {
            PINNED_SEMAPHORE.acquireUninterruptibly();
        }
    }

    private static final Semaphore PINNED_SEMAPHORE = new Semaphore(0);

    private static void startVirtualThreads() throws Exception {
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        start.invoke(null, (Runnable) PinnedInitializer::new);
        Harness.waitUntil(PINNED_SEMAPHORE::hasQueuedThreads);
        for (int index = 0; index < 5; index++) {
            start.invoke(null, (Runnable) () -> { });
        }
        var field = Class.forName("java.lang.VirtualThread").getDeclaredField("DEFAULT_SCHEDULER");
        field.setAccessible(true);
        addForkJoinPool("virtual-thread-scheduler", (ForkJoinPool) field.get(null));
    }

    private static void startMonitorWaits() throws Exception {
        var account = new Account();
        Harness.startThread("monitor-owner", () -> { synchronized (account) { Harness.sleepForever(); } });
        Harness.startThread("monitor-waiter-1", () -> { synchronized (account) { } });
        Harness.startThread("monitor-waiter-2", () -> { synchronized (account) { } });

        Object first = new Object(), second = new Object();
        var barrier = new CyclicBarrier(2);
        Harness.startThread("deadlock-1", () -> { synchronized (first) { barrier.await(); synchronized (second) { } } });
        Harness.startThread("deadlock-2", () -> { synchronized (second) { barrier.await(); synchronized (first) { } } });

        // The notifier owns an inflated monitor, and the notified thread must enter it again.
        var notified = new Account();
        Harness.startThread("notified", () -> { synchronized (notified) { notified.wait(); } });
        Harness.startThread("notifier", () -> { synchronized (notified) { notified.notify(); Harness.sleepForever(); } });

        var unnotified = new Account();
        Harness.startThread("object-wait", () -> { synchronized (unnotified) { unnotified.wait(); } });
    }

    private static void startParkedWaits() throws Exception {
        for (String name : List.of("lock-a", "lock-b")) {
            var lock = new ReentrantLock();
            Harness.startThread(name + "-owner", () -> { lock.lock(); Harness.sleepForever(); });
            Harness.startThread(name + "-waiter-1", lock::lock);
            Harness.startThread(name + "-waiter-2", lock::lock);
            Harness.startThread(name + "-timed", () -> lock.tryLock(1, TimeUnit.HOURS));
        }
        var written = new ReentrantReadWriteLock();
        Harness.startThread("write-owner", () -> { written.writeLock().lock(); Harness.sleepForever(); });
        Harness.startThread("read-waiter", written.readLock()::lock);
        var read = new ReentrantReadWriteLock();
        Harness.startThread("read-owner", () -> { read.readLock().lock(); Harness.sleepForever(); });
        Harness.startThread("write-waiter", read.writeLock()::lock);
        var upgraded = new ReentrantReadWriteLock();
        Harness.startThread("upgrader", () -> { upgraded.readLock().lock(); upgraded.writeLock().lock(); });

        var semaphore = new Semaphore(0);
        Harness.startThread("semaphore-1", semaphore::acquire);
        Harness.startThread("semaphore-2", semaphore::acquire);

        var future = new FutureTask<>(() -> { Harness.sleepForever(); return null; });
        Thread runner = Harness.startThread("future-runner", future::run);
        Harness.startThread("future", future::get);
        Harness.startThread("join", runner::join);
        Harness.startThread("completable-future", new CompletableFuture<>()::join);
        Harness.startThread("fork-join-task", ForkJoinTask.adapt(() -> { })::get);
        Harness.startThread("latch", new CountDownLatch(1)::await);
        Harness.startThread("condition", new LinkedBlockingQueue<>()::take);
        Harness.startThread("handoff", new SynchronousQueue<>(true)::take);
        Harness.startThread("a name of more than 15 bytes: \u00e9", Harness::sleepForever);
        Harness.startThread("\u7ebf\u7a0b \ud83e\uddf5", Harness::sleepForever);
    }

    public static void main(String[] arguments) throws Exception {
        startExecutors();
        startForkJoinPools();
        if (Runtime.version().feature() >= 21) {
            startVirtualThreads();
        }
        startMonitorWaits();
        startParkedWaits();
        Harness.serveCommands();
    }
}
