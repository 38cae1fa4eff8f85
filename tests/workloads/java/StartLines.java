/** Each method's start line ends in a comment that gives its name. */
public class StartLines {
    static long sum;

    static void inner(int count) {
        long value = sum; // starts: StartLines.inner
        for (long step = 0; step < count; step++)
            value = value * 31 + step;
        sum = value;
    }

    static void inner(String count) {

        int number = Integer.parseInt(count); // starts: StartLines.inner
        inner(number);
    }

    public static void main(String[] words) {
        long end = System.nanoTime() + 400_000_000; // starts: StartLines.main
        while (System.nanoTime() < end)
            inner("9000");
    }
}
