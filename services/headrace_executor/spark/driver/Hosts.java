package headrace;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.Map;

/** Makes names stand for addresses. A hosts file of Java's own would turn DNS off for all others. */
class Hosts {
    static void add(String[] names, String[] addresses) throws Exception {
        for (int index = 0; index < names.length; index++) {
            byte[] address = InetAddress.getByName(addresses[index]).getAddress();
            InetAddress[] found = {InetAddress.getByAddress(names[index], address)};
            Field cache = InetAddress.class.getDeclaredField("cache");
            cache.setAccessible(true);
            ((Map) cache.get(null)).put(names[index], entry(names[index], found));
        }
    }

    /** One that is never queued for expiry. Its class has another name in each Java. */
    private static Object entry(String name, InetAddress[] found) throws Exception {
        for (Class kind : InetAddress.class.getDeclaredClasses()) {
            if (kind.getSimpleName().startsWith("Cached")) {
                Class[] parameters = {String.class, InetAddress[].class, long.class};
                Constructor constructor = kind.getDeclaredConstructor(parameters);
                constructor.setAccessible(true);
                return constructor.newInstance(new Object[] {name, found, Long.valueOf(0L)});
            }
        }
        throw new UnsupportedOperationException("`hosts` does not work with this Java");
    }
}
