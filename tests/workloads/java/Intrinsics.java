/**
 * Intrinsics SECONDS: calls methods for which the JVM has machine code of its own. Some of that
 * moves the stack inside a method, and some is called with no record of the caller's place.
 * Only viaX calls X.
 */
public class Intrinsics {
    static final char[] TEXT = new char[200];
    static final long[] FROM = new long[1000], TO = new long[1000];
    static Object made;
    static double sum;
    static int length;

    static void pack() { made = new String(TEXT); }
    static void power(int i) { sum += Math.pow(i, 1.3) + Math.exp(i * 1e-3); }
    static void remainder(int i) { sum += i * 1.7 % 3.1 + i % 3.1f; }

    static void count() { sum++; }
    /** It is inlined just after the copy, and so has the next place that the JVM records. */
    static void bystander() { count(); }
    static void copy() { System.arraycopy(FROM, 0, TO, 0, length); bystander(); }

    static void viaPack() { for (int i = 0; i < 2000; i++) pack(); }
    static void viaPower() { for (int i = 0; i < 1000; i++) power(i); }
    static void viaRemainder() { for (int i = 0; i < 2000; i++) remainder(i); }
    static void viaCopy() { for (length = 0; length < 1000; length++) copy(); }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));

        java.util.Arrays.fill(TEXT, 'a');
        for (int i = 0; System.nanoTime() < end; i++) {
            viaPack();
            viaPower();
            viaRemainder();
            viaCopy();
            if (i == 500) System.out.println("ready");
        }
    }
}
