import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * Has the JVM free compiled code all the time, without unloading any class. Each class is a copy of
 * one template, so its code fits exactly where that of an earlier one was. Only viaAaaa calls a
 * class named Aaaa, and only viaBbbb a Bbbb. It needs -Xbatch, and waits for a byte of input before
 * that and after.
 */
public class Flush {
    public static class Xxxx implements Executor {
        public void execute(Runnable work) { work.run(); }
    }

    static class Spin implements Runnable {
        static volatile long sink;
        int turns;

        public void run() {
            for (int i = 0; i < turns; i++) sink += i;
        }
    }

    static class Loader extends ClassLoader {
        Executor make(byte[] template, String name) throws Exception {
            String text = new String(template, StandardCharsets.ISO_8859_1).replace("Xxxx", name);
            byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
            return (Executor) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static final List<Executor> kept = new ArrayList<>();
    static final Spin spin = new Spin();

    static void call(Executor executor, int times, int turns) {
        spin.turns = turns;
        for (int i = 0; i < times; i++) executor.execute(spin);
    }

    /** The time is spent in the first compiler's code, which the second's then replaces. */
    static void use(Executor executor) {
        kept.add(executor);
        call(executor, 500, 0);
        call(executor, 1, 1000000);
        call(executor, 20000, 0);
        // Up to Java 17, any safepoint lets the sweeper go on.
        if (Boolean.getBoolean("noCollections")) Thread.getAllStackTraces();
        else System.gc();
    }

    static void viaAaaa(byte[] template) throws Exception { use(new Loader().make(template, "Aaaa")); }
    static void viaBbbb(byte[] template) throws Exception { use(new Loader().make(template, "Bbbb")); }

    public static void main(String[] args) throws Exception {
        byte[] template = new byte[1 << 16];
        try (InputStream in = Flush.class.getResourceAsStream("Flush$Xxxx.class")) {
            template = Arrays.copyOf(template, in.read(template));
        }
        System.out.println("ready");
        System.in.read();
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            if (Integer.bitCount(round) % 2 == 0) viaAaaa(template);
            else viaBbbb(template);
        }
        System.out.println("done");
        System.in.read();
        spin.turns = 30000000;
        spin.run();
    }
}
