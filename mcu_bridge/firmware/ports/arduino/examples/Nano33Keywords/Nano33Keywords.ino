// Spots keywords on a Nano 33 BLE Sense, with no computer. It has not run on hardware.
// The Serial Monitor shows them, and so does:  kwscope serve --board PORT --baud 115200

#include <Kwscope.h>

const int GAIN_DB = 12;

KwsPdmMicrophone microphone;

void setup() {
  Serial.begin(115200);
  kws_spotter_start();
  while (!microphone.begin(KWS_SPOTTER_SAMPLE_RATE, GAIN_DB)) {
    Serial.println("The microphone did not start; use a model for 16 kHz.");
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
