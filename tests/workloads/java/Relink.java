import java.util.concurrent.locks.LockSupport;
import jdk.test.whitebox.WhiteBox;

/** Runs Calls, and keeps unlinking its calls, so that they go through the stubs that link them. */
public class Relink {
    public static void main(String[] args) throws Exception {
        WhiteBox jvm = new WhiteBox();
        Thread unlinker = new Thread(() -> {
            for (;; LockSupport.parkNanos(200000)) jvm.clearInlineCaches0(false);
        });
        unlinker.setDaemon(true);
        unlinker.start();
        Calls.main(args);
    }
}
