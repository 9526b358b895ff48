package calve.oracle;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.iceberg.encryption.Ciphers;
import org.apache.iceberg.encryption.KeyManagementClient;
import org.apache.iceberg.util.ByteBuffers;

/** A key service with one made-up key, which tools/tables/encrypted.py has too. */
final class TestKeys implements KeyManagementClient {
  static final String ID = "master";

  private static final long serialVersionUID = 1;
  private static final byte[] KEY = "a made-up master".getBytes(StandardCharsets.UTF_8);

  @Override
  public ByteBuffer wrapKey(ByteBuffer key, String id) {
    var encryptor = new Ciphers.AesGcmEncryptor(KEY);
    return ByteBuffer.wrap(encryptor.encrypt(ByteBuffers.toByteArray(key), null));
  }

  @Override
  public ByteBuffer unwrapKey(ByteBuffer wrapped, String id) {
    var decryptor = new Ciphers.AesGcmDecryptor(KEY);
    return ByteBuffer.wrap(decryptor.decrypt(ByteBuffers.toByteArray(wrapped), null));
  }

  @Override
  public void initialize(Map<String, String> properties) {}
}
