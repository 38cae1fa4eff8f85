import java.lang.reflect.Method;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;
import java.util.zip.Adler32;

/**
 * Spends its time entering and leaving frames of every kind. Each method is named after its caller,
 * with one letter more, so that a stack with a frame too few or too many shows at once.
 */
public class Calls {
    interface Step { long ab(long value); }
    static class One implements Step { public long ab(long value) { return abc(value) + 1; } }
    static class Two implements Step { public long ab(long value) { return abc(value) * 3; } }
    static class Three implements Step { public long ab(long value) { return abc(value) ^ 5; } }
    static class Node { Node next; long[] load = new long[4]; int first, second; }

    static final Step[] steps = {new One(), new Two(), new Three()};
    static final Object[] things = {new One(), "text", new java.util.ArrayList<Object>(), 1L}, copies = new Object[2];
    static final Object[] ordered = new Comparable<?>[1], texts = new CharSequence[1];
    static final long[] from = new long[300], to = new long[300];
    static final Node[] nodes = new Node[1 << 16];
    static final RuntimeException thrown = new RuntimeException();
    static final ReentrantLock lock = new ReentrantLock();
    static volatile long sink;

    /* Through an interface's table. */
    static long a(long value) {
        for (int i = 0; i < 3000; i++) value += steps[i % 3].ab(value);
        return value;
    }
    static long abc(long value) { return abcd(value, 1, 2, 3, 4, 5, 6, 7, 8) + 1; }
    static long abcd(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return a + b + c + d + e + f + g + h + i;
    }

    /* Into the JVM's stubs. */
    static long b(long value) {
        for (int i = 0; i < 500; i++) value += bc(i) + bd(i) + be(things, copies) + bf(ordered, texts, "text", new Node(), i);
        return value;
    }
    static long bc(int i) {
        System.arraycopy(from, 0, to, 0, i % 300);
        return (long) Math.log(i + 1);
    }
    static long bd(int i) { return things[i % 4] instanceof Iterable ? 1 : things[i % 4] instanceof Comparable ? 2 : 3; }
    /* The first compiler checks the two arrays' types, with both of them pushed. */
    static long be(Object[] some, Object[] others) {
        System.arraycopy(some, 0, others, 0, 2);
        return others.length;
    }
    /* Two such checks in a row, each of which pushes and pops. */
    static long bf(Object[] some, Object[] others, Object thing, Node node, int i) {
        some[0] = thing;
        node.first = i;
        node.second = i;
        others[0] = thing;
        return i;
    }

    /* Through a lambda, locks, and into C. */
    static long c(long value) {
        LongUnaryOperator operator = Calls::cd;
        for (int i = 0; i < 300; i++) value += operator.applyAsLong(value) + ce(value);
        return value;
    }
    /* Code that inlines this lock checks the room on the stack after it has dropped its frame. */
    static long ce(long value) {
        lock.lock();
        lock.unlock();
        return value;
    }
    static synchronized long cd(long value) {
        Adler32 sum = new Adler32();
        sum.update((int) value);
        return sum.getValue();
    }

    /* Through reflection. */
    static long d(Method method) throws Exception {
        long value = 0;
        for (int i = 0; i < 300; i++) value += (Long) method.invoke(null, value);
        return value;
    }
    public static long de(long value) { return value + 1; }

    /* Out by an exception. */
    static long e(long value) {
        for (int i = 0; i < 30; i++) {
            try { value += ef(i); } catch (RuntimeException e) { value++; }
        }
        return value;
    }
    static long ef(int i) { return efg(i) + 1; }
    static long efg(int i) { if (i % 2 == 0) throw thrown; return i; }

    /* Into the collector's barriers. */
    static long f(long value) {
        for (int i = 0; i < 300; i++) value = fg(value * 6364136223846793005L + 1);
        return value;
    }
    static long fg(long value) {
        Node node = new Node(), old = nodes[(int) (value >>> 48)];
        if (old != null) old.next = null;
        node.next = old;
        nodes[(int) (value >>> 48)] = node;
        return value;
    }

    static void work(double seconds) throws Exception {
        Method method = Calls.class.getMethod("de", long.class);
        long end = System.nanoTime() + (long) (seconds * 1e9);
        System.out.println("ready");
        while (System.nanoTime() < end) sink = a(sink) + b(sink) + c(sink) + d(method) + e(sink) + f(sink);
    }

    public static void main(String[] args) throws Exception {
        work(Double.parseDouble(args[0]));
    }
}
