// An INA219 for Renode. The load draws ActiveMicrovolts across the shunt while the marker pin pulses.
using System;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.I2C
{
    public class Ina219 : II2CPeripheral, IGPIOReceiver
    {
        public int ActiveMicrovolts { get; set; }
        public int IdleMicrovolts { get; set; }
        public int BusMillivolts { get; set; }

        public void OnGPIO(int number, bool value)
        {
            marker = value;
            wasActive |= value;
        }

        public void Write(byte[] data)
        {
            foreach(var value in data)
            {
                switch(position++)
                {
                case 0: pointer = value; break;
                case 1: high = value; break;
                case 2:
                    if(pointer == 0) configuration = high >= 0x80 ? 0x399F : high << 8 | value;
                    wasActive = false;
                    position = 0; // Renode's STM32F4 controller does not pass on the STOP
                    break;
                }
            }
        }

        public byte[] Read(int count = 1)
        {
            var fullScale = 4000 << (configuration >> 11 & 3);
            var shunt = Math.Clamp((marker || wasActive ? ActiveMicrovolts : IdleMicrovolts) / 10, -fullScale, fullScale);
            var value = pointer == 0 ? configuration : pointer == 1 ? shunt : BusMillivolts / 4 << 3 | 2;
            wasActive &= pointer != 1;
            position = 0;
            return new[] { (byte)(value >> 8), (byte)value };
        }

        public void FinishTransmission() { position = 0; }

        public void Reset() { position = 0; }

        private bool marker, wasActive;
        private int position, pointer, high, configuration = 0x399F;
    }
}
