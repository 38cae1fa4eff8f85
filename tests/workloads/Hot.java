/** java Hot ROUNDS: main calls crunch, which computes. It prints a line once it has warmed up. */
public class Hot {
    static volatile long sink;

    static long crunch(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >> 7) + i;
        }
        return sum;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 20000; i++) {
            sink = crunch(1000);
        }
        System.out.println("warm");
        for (long i = Long.parseLong(args[0]); i > 0; i--) {
            sink = crunch(1000000);
        }
    }
}
