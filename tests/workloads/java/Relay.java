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

    static void runOne(Copier copier, String name) throws Exception {
        Thread thread = new Thread(copier.make(name), name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        Copier copier = new Copier("Relay", "N0000000");
        long end = System.currentTimeMillis() + 1000 * Long.parseLong(args[0]);
        for (int number = 1000000; System.currentTimeMillis() < end; number++) {
            runOne(copier, "N" + number);
            System.gc();
        }
    }
}
