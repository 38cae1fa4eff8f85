/**
 * Loads, runs and unloads one class over and over, under two names by turns. Both have the same
 * size, so each tends to take the other's place. Only viaAaaa calls Aaaa, and only viaBbbb Bbbb.
 * With a second argument, it first spins until there is input.
 */
public class Churn {
    public static class Xxxx implements Runnable {
        static volatile long sink;

        static long spin(long value) {
            for (int i = 0; i < 100; i++) value = value * 31 + (value >> 7);
            return value;
        }

        public void run() {
            for (long end = System.nanoTime() + 40000000; System.nanoTime() < end;) sink = spin(sink);
        }
    }

    static void viaAaaa(Copier copier) throws Exception { copier.make("Aaaa").run(); }
    static void viaBbbb(Copier copier) throws Exception { copier.make("Bbbb").run(); }

    public static void main(String[] args) throws Exception {
        Copier copier = new Copier("Churn", "Xxxx");
        if (args.length > 1) {
            System.out.println("ready");
            while (System.in.available() == 0) continue;
        }
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            viaAaaa(copier);
            System.gc();
            viaBbbb(copier);
            System.gc();
        }
    }
}
