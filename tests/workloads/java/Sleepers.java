import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Waits for a byte of input in one class after another: N100, N101 and so on. Another thread unloads
 * each and loads the next in its place, so the waiting thread's stack has the same bytes every time.
 */
public class Sleepers {
    static final InputStream INPUT = new FileInputStream(FileDescriptor.in);
    static volatile Runnable sleeper;
    static volatile boolean wantsNext;
    static int answer;

    public static class Xxxx implements Runnable {
        public void run() { await(); }
    }

    static class Loader extends ClassLoader {
        Runnable make(byte[] template, String name) throws Exception {
            String text = new String(template, StandardCharsets.ISO_8859_1).replace("Xxxx", name);
            byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static void await() {
        System.out.println("waiting");
        try {
            answer = INPUT.read();
        } catch (IOException error) {
            answer = -1;
        }
    }

    static void replaceClasses() {
        byte[] template = new byte[1 << 16];
        try (InputStream in = Sleepers.class.getResourceAsStream("Sleepers$Xxxx.class")) {
            template = Arrays.copyOf(template, in.read(template));
            for (int number = 100;; number++) {
                while (!wantsNext) Thread.sleep(1);
                sleeper = null;
                System.gc();
                sleeper = new Loader().make(template, "N" + number);
                System.gc();
                wantsNext = false;
            }
        } catch (Exception error) {
            System.exit(1);
        }
    }

    public static void main(String[] args) {
        Thread replacer = new Thread(Sleepers::replaceClasses);
        replacer.setDaemon(true);
        replacer.start();
        while (answer >= 0) {
            for (wantsNext = true; wantsNext;) Thread.yield();
            sleeper.run();
        }
    }
}
