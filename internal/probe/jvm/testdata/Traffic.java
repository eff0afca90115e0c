import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Keeps threads running, exiting and contending while they are read. */
public final class Traffic {
    public static void main(String[] arguments) throws Exception {
        // Each task replaces itself, so 20 tasks are always queued or running.
        var lock = new ReentrantLock();
        var convoy = new ThreadPoolExecutor(4, 4, 1, TimeUnit.HOURS, new LinkedBlockingQueue<>(), Harness.createFactory("convoy"));
        Runnable contend = new Runnable() {
            public void run() {
                lock.lock();
                Harness.toRunnable(() -> Thread.sleep(2)).run();
                lock.unlock();
                convoy.execute(this);
            }
        };
        for (int index = 0; index < 20; index++) {
            convoy.execute(contend);
        }
        Harness.addPool("convoy", convoy);

        // One worker stays, and each of the others exits after its task.
        var exiting = new ThreadPoolExecutor(0, 100, 1, TimeUnit.NANOSECONDS, new SynchronousQueue<>(), Harness.createFactory("exiting"));
        exiting.execute(Harness.toRunnable(Harness::sleepForever));
        Harness.startThread("submitter", () -> {
            while (true) {
                exiting.submit(Harness.toRunnable(() -> Thread.sleep(3))).get();
            }
        });
        Harness.addPool("exiting", exiting);
        Harness.serveCommands();
    }
}
