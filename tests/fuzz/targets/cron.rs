#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| wavegate::fuzz::cron(bytes));
