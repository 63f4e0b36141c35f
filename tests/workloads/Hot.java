/** Burns CPU in one compiled method, prints "done", and waits for its input to end. */
public class Hot {
    static long sink;

    static long javaHot(long seed) {
        for (int i = 0; i < 100_000; i++) {
            seed = seed * 31 + (seed >> 7);
        }
        return seed;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        for (int i = 0; i < 5_000; i++) {
            sink += javaHot(i);
        }
        System.out.println("done");
        System.in.read();
    }
}
