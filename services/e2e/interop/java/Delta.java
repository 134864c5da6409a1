package serac.interop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.FileWriter;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.JsonUtil;

/**
 * One commit of new rows and equality deletes, as a change-data-capture writer makes it. Spark SQL never writes
 * equality deletes. Rows are a JSON array of objects, and each partition gets one file.
 */
public final class Delta {
  private final Table table;
  private final RowDelta delta;

  public Delta(Table table) {
    this.table = table;
    this.delta = table.newRowDelta();
  }

  public Delta insert(String rows) throws IOException {
    PartitionSpec spec = table.spec();
    var writers = new GenericFileWriterFactory.Builder(table).build();
    for (var partition : partitioned(spec, rows).entrySet()) {
      var writer = writers.newDataWriter(newFile(), spec, partition.getKey());
      write(writer, table.schema(), partition.getValue());
      delta.addRows(writer.toDataFile());
    }
    return this;
  }

  /** Rows hold the key columns, and the columns that place them in a partition of the given spec. */
  public Delta delete(int specId, List<String> key, String rows) throws IOException {
    PartitionSpec spec = table.specs().get(specId);
    Schema keySchema = table.schema().select(key);
    var writers = new GenericFileWriterFactory.Builder(table)
        .equalityFieldIds(key.stream().mapToInt(name -> keySchema.findField(name).fieldId()).toArray())
        .equalityDeleteRowSchema(keySchema)
        .build();
    for (var partition : partitioned(spec, rows).entrySet()) {
      var writer = writers.newEqualityDeleteWriter(newFile(), spec, partition.getKey());
      write(writer, keySchema, partition.getValue());
      delta.addDeletes(writer.toDeleteFile());
    }
    return this;
  }

  /** Adds an existing Parquet file of keys to an unpartitioned table, as equality deletes. */
  public Delta adoptDeletes(String key, String location, long size, long rows) {
    var file = FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(table.schema().findField(key).fieldId());
    delta.addDeletes(file.withPath(location).withFileSizeInBytes(size).withRecordCount(rows).build());
    return this;
  }

  public void commit() {
    delta.commit();
  }

  private Map<PartitionKey, List<JsonNode>> partitioned(PartitionSpec spec, String rows) throws IOException {
    Types.StructType type = table.schema().asStruct();
    Map<PartitionKey, List<JsonNode>> partitions = new LinkedHashMap<>();
    for (JsonNode row : JsonUtil.mapper().readTree(rows)) {
      PartitionKey key = new PartitionKey(spec, table.schema());
      key.partition(new InternalRecordWrapper(type).wrap((Record) value(type, row)));
      partitions.computeIfAbsent(key, unused -> new ArrayList<>()).add(row);
    }
    return partitions;
  }

  private static void write(FileWriter<Record, ?> writer, Schema schema, List<JsonNode> rows) throws IOException {
    try (writer) {
      rows.forEach(row -> writer.write((Record) value(schema.asStruct(), row)));
    }
  }

  private static Object value(Type type, JsonNode node) {
    if (node == null || node.isNull()) {
      return null;
    }
    if (!type.isStructType()) {
      return GenericDataUtil.internalToGeneric(type, SingleValueParser.fromJson(type, node));
    }
    Record record = GenericRecord.create(type.asStructType());
    type.asStructType().fields().forEach(field -> record.setField(field.name(), value(field.type(), node.get(field.name()))));
    return record;
  }

  private EncryptedOutputFile newFile() {
    String location = table.locationProvider().newDataLocation(FileFormat.PARQUET.addExtension(UUID.randomUUID().toString()));
    return table.encryption().encrypt(table.io().newOutputFile(location));
  }
}
