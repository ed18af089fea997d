"""The test lab: images, guests, host trees and stand-ins for what needs NVIDIA's servers or silicon."""
