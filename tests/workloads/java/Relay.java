import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** For some seconds, runs one class after another. Each has the name of the thread that runs it. */
public class Relay {
    public static class N0000000 implements Runnable {
        static volatile int sink;

        static int inner(int value) {
            for (int i = 0; i < 3000; i++) value = value * 31 + i;
            return value;
        }

        static int outer(int value) { return inner(value) + 1; }

        public void run() {
            for (int i = 0; i < 300; i++) sink += outer(i);
        }
    }

    static class Loader extends ClassLoader {
        Thread make(String template, String name) throws Exception {
            byte[] bytes = template.replace("N0000000", name).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> made = defineClass(null, bytes, 0, bytes.length);
            return new Thread((Runnable) made.getConstructor().newInstance(), name);
        }
    }

    static void runOne(String template, String name) throws Exception {
        Thread thread = new Loader().make(template, name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = new byte[1 << 16];
        try (InputStream in = Relay.class.getResourceAsStream("Relay$N0000000.class")) {
            bytes = Arrays.copyOf(bytes, in.read(bytes));
        }
        long end = System.currentTimeMillis() + 1000 * Long.parseLong(args[0]);
        for (int number = 1000000; System.currentTimeMillis() < end; number++) {
            runOne(new String(bytes, StandardCharsets.ISO_8859_1), "N" + number);
            System.gc();
        }
    }
}
