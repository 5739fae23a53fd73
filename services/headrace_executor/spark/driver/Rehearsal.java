package headrace;

import java.lang.reflect.Method;

/** Loads the classes that most applications need, so that Java can list them. */
public class Rehearsal {
    static final String[] STATEMENTS = {
        "create table t using parquet as select id, id % 3 as k, cast(id as string) as s from range(9)",
        "select k, count(*), max(s) from t join range(5) using (id) where k > 0 group by k order by k",
    };

    public static void main(String[] ignored) throws Exception {
        Object builder = call(Class.forName("org.apache.spark.sql.SparkSession"), null, "builder");
        Object spark = call(builder.getClass(), builder, "getOrCreate");
        Method sql = spark.getClass().getMethod("sql", new Class[] {String.class});
        for (String statement : STATEMENTS) {
            Object rows = sql.invoke(spark, new Object[] {statement});
            call(rows.getClass(), rows, "collectAsList");
        }
        call(spark.getClass(), spark, "stop");
    }

    private static Object call(Class kind, Object target, String name) throws Exception {
        return kind.getMethod(name, new Class[0]).invoke(target, new Object[0]);
    }
}
