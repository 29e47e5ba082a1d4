// Lends an I2S microphone on an ESP32 to kwscope. It has not run on hardware.
// Close the Serial Monitor, then:  kwscope serve --board PORT

#include <Kwscope.h>

#if ESP_ARDUINO_VERSION_MAJOR < 3
#error "This sketch needs version 3 or later of the esp32 core by Espressif."
#endif

const int SCK_PIN = 18, WS_PIN = 5, SD_PIN = 4;  // Tie the microphone's L/R to ground.
const int GAIN_DB = 12;                          // 'kwscope mic check --board PORT' shows the level.
const size_t RECEIVE_BUFFER = 4096;

KwsI2sMicrophone microphone;
KwsLink kwscope;

void setup() {
  Serial.setRxBufferSize(RECEIVE_BUFFER);  // It must precede begin.
  Serial.begin(921600);
  while (!microphone.begin(16000, GAIN_DB, SCK_PIN, WS_PIN, SD_PIN)) {
    Serial.println("The microphone did not start; check its pins.");
    delay(1000);
  }
  // To run the model on the board too, add kws_example_board() as a last argument.
  kwscope.begin("ESP32", Serial, RECEIVE_BUFFER, &microphone);
}

void loop() {
  kwscope.poll();
}
