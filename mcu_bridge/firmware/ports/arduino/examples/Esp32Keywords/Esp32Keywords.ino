// Spots keywords on an ESP32 with an I2S microphone, with no computer. It has not run on hardware.
// The Serial Monitor shows them, and so does:  kwscope serve --board PORT --baud 115200

#include <Kwscope.h>

#if ESP_ARDUINO_VERSION_MAJOR < 3
#error "This sketch needs version 3 or later of the esp32 core by Espressif."
#endif

const int SCK_PIN = 18, WS_PIN = 5, SD_PIN = 4;  // Tie the microphone's L/R to ground.
const int GAIN_DB = 12;

KwsI2sMicrophone microphone;

void setup() {
  Serial.begin(115200);
  kws_spotter_start();
  while (!microphone.begin(KWS_SPOTTER_SAMPLE_RATE, GAIN_DB, SCK_PIN, WS_PIN, SD_PIN)) {
    Serial.println("The microphone did not start; check its pins.");
    delay(1000);
  }
}

void loop() {
  KwsBlock block;
  if (!microphone.read(block)) return;
  if (block.lost_before) Serial.println("Audio was lost: loop() is too slow.");
  kws_spotter_feed(block.samples, block.count);

  kws_detection heard;
  while (kws_spotter_take(&heard)) {
    kwsPrint(Serial, heard);  // Act on heard.label here.
  }
}
