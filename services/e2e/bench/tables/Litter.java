package serac.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Table;

/** Puts hard links beside each data file of a table on disk, and commits some of them with that file's metrics. */
public final class Litter {
  private Litter() {}

  public static void spread(Table table, int commits, int live, int orphans, String orphanSuffix) throws IOException {
    List<DataFile> originals = new ArrayList<>();
    try (var tasks = table.newScan().includeColumnStats().planFiles()) {
      tasks.forEach(task -> originals.add(task.file()));
    }
    for (int commit = 0; commit < commits; commit++) {
      var append = table.newFastAppend();
      for (DataFile original : originals.subList(commit * originals.size() / commits, (commit + 1) * originals.size() / commits)) {
        for (int i = 0; i < live; i++) {
          append.appendFile(DataFiles.builder(table.spec()).copy(original).withPath(link(original, i, "-00001.parquet")).build());
        }
        for (int i = 0; i < orphans; i++) {
          link(original, i, orphanSuffix);
        }
      }
      append.commit();
    }
  }

  private static String link(DataFile original, int task, String suffix) throws IOException {
    String directory = original.location().substring(0, original.location().lastIndexOf('/'));
    String location = "%s/%05d-%d-%s-0%s".formatted(directory, task, task, UUID.randomUUID(), suffix);
    Files.createLink(path(location), path(original.location()));
    return location;
  }

  private static Path path(String location) {
    return Path.of(location.substring("file:".length()));
  }
}
