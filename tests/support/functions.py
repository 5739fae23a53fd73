"""Java functions of every kind, and a way to see from outside that a query runs."""

import fcntl
import functools
import uuid

from tests.support.api import ok
from tests.support.spark import build_jar

SOURCE = """
package demo;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import org.apache.hadoop.hive.ql.exec.*;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.*;
import org.apache.spark.sql.expressions.*;
import org.apache.spark.sql.types.*;

public class F {
  public static class Shout implements UDF1<String, String> {
    public String call(String text) {
      if (text.isEmpty()) throw new IllegalArgumentException("nothing to shout");
      return text.toUpperCase() + "!";
    }
  }
  public static class Hold implements UDF1<String, Integer> {
    public Integer call(String path) throws Exception {
      try (var file = FileChannel.open(Path.of(path), StandardOpenOption.WRITE)) {
        file.lock();
        while (file.size() == 0) Thread.sleep(20);
        return 1;
      }
    }
  }
  public static class Product extends UserDefinedAggregateFunction {
    public StructType inputSchema() { return new StructType().add("n", "long"); }
    public StructType bufferSchema() { return inputSchema(); }
    public DataType dataType() { return DataTypes.LongType; }
    public boolean deterministic() { return true; }
    public void initialize(MutableAggregationBuffer b) { b.update(0, 1L); }
    public void update(MutableAggregationBuffer b, Row r) {
      b.update(0, b.getLong(0) * r.getLong(0));
    }
    public void merge(MutableAggregationBuffer b, Row r) { update(b, r); }
    public Object evaluate(Row b) { return b.getLong(0); }
  }
  public static class Twice extends UDF {
    public Long evaluate(Long n) { return 2 * n; }
  }
  public static class Total extends org.apache.hadoop.hive.ql.udf.generic.GenericUDAFSum {}
}
"""
SPARKS = {
    "shout": {"class": "demo.F$Shout", "returns": "string"},
    "hold": {"class": "demo.F$Hold"},
    "product_of": {"class": "demo.F$Product", "type": "udaf"},
}
HIVES = {"twice": {"class": "demo.F$Twice"}, "total": {"class": "demo.F$Total", "type": "udaf"}}
ALL_CALLED = "select shout('hi'), product_of(id), sum(twice(id)), total(id) from range(1, 5)"
ALL_RETURNED = ["HI!", 24, 20, 10]


@functools.cache
def jar():
    return build_jar(SOURCE)


def define_functions(api):
    ok(api.put("files/functions.jar", content=jar()))
    keys = {"kind": "Function", "file": "functions.jar"}
    api.apply(*(keys | {"name": name} | own for name, own in (SPARKS | HIVES).items()))


class Gate:
    """Its `sql` runs until it is opened, and holds a lock on its file meanwhile."""

    def __init__(self, folder):
        self.path = folder / uuid.uuid4().hex
        self.path.touch()
        self.path.chmod(0o666)
        self.sql = f"select hold('{self.path}') from range(1)"

    def is_held(self):
        with self.path.open("r+") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return True
        return False

    def open(self):
        self.path.write_text("open")
