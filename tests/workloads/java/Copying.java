/** Copies a large array for ever, so that its main thread is all but always in the JVM's stub. */
public class Copying {
    static final long[] FROM = new long[300000], TO = new long[300000];
    static volatile int copies;

    static void count() { copies++; }
    static void bystander() { count(); }
    static void copy() { System.arraycopy(FROM, 0, TO, 0, FROM.length); bystander(); }

    static void announce() {
        while (copies < 100) Thread.yield();
        System.out.println("ready");
    }

    public static void main(String[] arguments) {
        new Thread(Copying::announce).start();
        while (true) copy();
    }
}
